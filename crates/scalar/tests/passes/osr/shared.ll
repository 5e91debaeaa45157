; `i << 2` and `4 * i + 4` share one variable. With 100 passes the test can move to it.
define void @f(ptr noundef %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = shl nsw i32 %i, 2
  store volatile i32 %a, ptr %p
  %j = add i32 %i, 1
  %b = mul i32 4, %j
  store volatile i32 %b, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
