; The old variable is a pointer, and only its field is used.
define void @f(ptr %first, i64 %field, i64 %stride) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %first, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds [3 x i8], ptr %p, i64 %field
  %more = load volatile i1, ptr %at
  %next = getelementptr inbounds i32, ptr %p, i64 %stride
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
