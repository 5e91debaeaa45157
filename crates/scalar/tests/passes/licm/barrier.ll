define void @f(ptr addrspace(3) noalias %shared) {
entry:
  br label %loop
loop:
  %vote = call i1 @vote()
  %v = load i1, ptr addrspace(3) %shared
  call void @barrier()
  %more = and i1 %v, %vote
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

declare i1 @vote() convergent nounwind willreturn memory(none)

declare void @barrier() convergent nounwind
