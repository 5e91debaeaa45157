; Any `allockind("free")` function frees.
declare void @give_back(ptr allocptr) nounwind allockind("free") "alloc-family"="pool"
define i32 @src(ptr %p) {
  %v = load i32, ptr %p
  call void @give_back(ptr %p)
  ret i32 3
}
define i32 @tgt(ptr %p) {
  call void @give_back(ptr %p)
  %v = load i32, ptr %p
  ret i32 3
}
