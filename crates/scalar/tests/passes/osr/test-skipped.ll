; An iteration that skips the test can take the counter past its bound.
define void @f(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ], [ %next, %test ]
  %k = mul i32 %i, 3
  store volatile i32 %k, ptr %p
  %next = add nsw i32 %i, 1
  %skip = load volatile i1, ptr %p
  br i1 %skip, label %loop, label %test
test:
  %more = icmp slt i32 %next, 10
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
