; Wrong from a count of 2 on.
define i32 @src(ptr %a, i64 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %a, i64 %i
  %v = load i32, ptr %at
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %v
}
define i32 @tgt(ptr %a, i64 noundef %n) {
  %v = load i32, ptr %a
  ret i32 %v
}
