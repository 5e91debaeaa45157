; The loop is gone, but its token must still be the first convergent call of a block.
define void @f() convergent {
entry:
  %outer = call token @llvm.experimental.convergence.entry()
  br label %loop
loop:
  %inner = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %outer) ]
  call void @f() [ "convergencectrl"(token %inner) ]
  br i1 false, label %loop, label %exit
exit:
  ret void
}
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
