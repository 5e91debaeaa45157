; The new variable falls while the old one rises, which an equality doesn't mind.
define void @f(ptr noundef %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 5, %entry ], [ %next, %loop ]
  %k = mul i32 %i, -3
  store volatile i32 %k, ptr %p
  %next = add i32 %i, 4
  %more = icmp sle i32 %i, 40
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
