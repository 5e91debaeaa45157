; A plain call may throw.
declare void @f() memory(none)
define void @src(ptr %p) {
  store i32 1, ptr %p
  call void @f()
  store i32 2, ptr %p
  ret void
}
define void @tgt(ptr %p) {
  call void @f()
  store i32 2, ptr %p
  ret void
}
