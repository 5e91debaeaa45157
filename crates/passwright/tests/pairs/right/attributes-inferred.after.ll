define i32 @get(ptr readonly captures(none) %p) nofree norecurse nosync nounwind willreturn memory(argmem: read) {
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @f(ptr readonly captures(none) %p) nofree norecurse nosync nounwind willreturn memory(argmem: read) {
  %v = call i32 @get(ptr %p)
  ret i32 %v
}
