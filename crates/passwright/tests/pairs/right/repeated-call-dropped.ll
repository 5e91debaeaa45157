; A callee that reads nothing that it writes does the same twice.
define void @src(ptr %p) {
  call void @note(ptr %p)
  call void @note(ptr %p)
  ret void
}
define void @tgt(ptr %p) {
  call void @note(ptr %p)
  ret void
}
declare void @note(ptr) memory(argmem: read, inaccessiblemem: write) nounwind willreturn
