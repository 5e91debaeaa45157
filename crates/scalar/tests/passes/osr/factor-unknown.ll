; %m may be zero, so the test stays. It may be undef, so it is frozen.
define void @f(ptr noundef %p, i32 noundef %n, i32 %m) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %k = mul nsw i32 %i, %m
  store volatile i32 %k, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
