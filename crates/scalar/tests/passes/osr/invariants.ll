; `n / 8 + 2` and `n * n` can be computed before the loop. `n / m` can't: this loop may exit first.
define void @f(ptr noundef %p, i32 noundef %n, i32 %m) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %eighth = sdiv i32 %n, 8
  %factor = add i32 %eighth, 2
  %a = mul i32 %i, %factor
  store volatile i32 %a, ptr %p
  %square = mul i32 %n, %n
  store volatile i32 %square, ptr %p
  %ratio = sdiv i32 %n, %m
  %b = mul i32 %i, %ratio
  store volatile i32 %b, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
