; A loaded factor, a square, and a variable whose step changes.
define void @f(ptr noundef %p, i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %loaded = load i32, ptr %p
  %a = mul i32 %i, %loaded
  %b = mul i32 %i, %i
  %c = mul i32 %sum, 3
  %total = add i32 %sum, %loaded
  store volatile i32 %a, ptr %p
  store volatile i32 %b, ptr %p
  store volatile i32 %c, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
