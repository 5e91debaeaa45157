declare void @g() memory(read)
define void @f() {
  call void @g()
  ret void
}
