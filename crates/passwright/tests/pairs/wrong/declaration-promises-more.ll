; Nothing shows that the callee only reads.
declare void @g()
define void @f() {
  call void @g()
  ret void
}
