; The step is computed in a new block, not in the loop before.
define void @f(ptr %p, i32 noundef %m) {
entry:
  br label %wait
wait:
  %busy = load volatile i1, ptr %p
  br i1 %busy, label %wait, label %loop
loop:
  %i = phi i32 [ 0, %wait ], [ %next, %loop ]
  %k = mul i32 %i, %m
  store volatile i32 %k, ptr %p
  %next = add i32 %i, 3
  br label %loop
}
