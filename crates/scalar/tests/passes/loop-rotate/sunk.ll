; Only the body uses %at, and the exit uses %twice too.
define i64 @f(ptr %p, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %at = getelementptr i64, ptr %p, i64 %i
  %twice = shl i64 %i, 1
  %next = add i64 %i, 1
  %more = icmp ult i64 %i, %n
  br i1 %more, label %body, label %exit
body:
  store i64 %twice, ptr %at
  br label %head
exit:
  ret i64 %twice
}
