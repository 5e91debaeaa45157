define void @f(float %x, i1 %c, i32 %n, ptr %p) {
  %sum = fadd float %x, 0.0
  %goes = fadd nsz float %x, 0.0
  %product = fmul float %x, 0.0
  %may.be.poison = select i1 %c, i32 %n, i32 undef
  %bits = ptrtoint ptr %p to i64
  %other.provenance = inttoptr i64 %bits to ptr
  call void (...) @use(float %sum, float %goes, float %product, i32 %may.be.poison, ptr %other.provenance)
  ret void
}

declare void @use(...)
