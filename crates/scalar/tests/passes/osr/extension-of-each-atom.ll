; The offset 100 + 100 doesn't fit in `i8`, although both sums do. It must be 200, not -56.
define void @f(ptr noundef %p) {
entry:
  br label %loop
loop:
  %i = phi i8 [ -120, %entry ], [ %next, %loop ]
  %a = add nsw i8 %i, 100
  %b = add nsw i8 %a, 100
  %wide = sext i8 %b to i32
  store volatile i32 %wide, ptr %p
  %next = add nsw i8 %i, 1
  %more = icmp slt i8 %next, -100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
