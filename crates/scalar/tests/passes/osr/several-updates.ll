; One update runs under a condition, and one subtracts. The test doesn't count iterations, so it stays.
define void @f(ptr %p, i32 noundef %step) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %join ]
  %c = load volatile i1, ptr %p
  br i1 %c, label %skip, label %join
skip:
  %far = add i32 %i, %step
  br label %join
join:
  %j = phi i32 [ %i, %loop ], [ %far, %skip ]
  %k = mul i32 %j, 6
  store volatile i32 %k, ptr %p
  %next = sub i32 %j, 2
  %more = icmp slt i32 %next, 50
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
