define void @f(ptr %target) {
entry:
  indirectbr ptr %target, [label %loop, label %exit]
loop:
  br label %loop
exit:
  ret void
}
