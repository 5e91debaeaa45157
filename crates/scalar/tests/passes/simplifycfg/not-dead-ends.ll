; These stores can happen, @g may exit, and a `musttail` call must be followed by `ret`.
define void @stores() {
  store volatile i32 1, ptr null
  store i32 1, ptr addrspace(3) null
  ret void
}
define void @exits() {
  call void @g()
  unreachable
}
define void @tail() {
  musttail call void @g() noreturn
  ret void
}
declare void @g()
