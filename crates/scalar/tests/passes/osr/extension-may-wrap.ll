; `nsw` says nothing about `zext`, so only the narrow product is reduced.
define void @f(ptr noundef %p, i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %k = mul nsw i32 %i, 5
  %wide = zext i32 %k to i64
  store volatile i64 %wide, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
