define i32 @f(ptr %p, i1 %c) {
entry:
  store i32 1, ptr %p
  br label %loop
loop:
  %v = load i32, ptr %p
  %next = add i32 %v, 1
  store i32 %next, ptr %p
  br i1 %c, label %loop, label %exit
exit:
  %r = load i32, ptr %p
  ret i32 %r
}
