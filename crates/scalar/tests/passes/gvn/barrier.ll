; Other threads write at a barrier, even through a `noalias` pointer.
define void @f(ptr addrspace(3) noalias %p) {
  %a = load i32, ptr addrspace(3) %p
  call void @barrier()
  %b = load i32, ptr addrspace(3) %p
  %c = load volatile i32, ptr addrspace(3) %p
  call void (...) @use(i32 %a, i32 %b, i32 %c)
  ret void
}

declare void @use(...)
declare void @barrier() convergent nounwind
