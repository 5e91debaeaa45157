; 16 * i is 0 again when i is 16, long before the loop ends.
define void @f(ptr noundef %p) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %k = mul i8 %i, 16
  store volatile i8 %k, ptr %p
  %next = add nsw i8 %i, 1
  %more = icmp slt i8 %next, 32
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
