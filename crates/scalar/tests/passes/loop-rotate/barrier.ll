define void @f(i1 %c) {
entry:
  br label %test
test:
  call void @barrier()
  br i1 %c, label %body, label %exit
body:
  br label %test
exit:
  ret void
}

declare void @barrier() convergent nounwind
