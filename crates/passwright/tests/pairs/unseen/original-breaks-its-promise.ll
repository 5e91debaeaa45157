; The original writes through a `readonly` parameter, so it is never defined.
define i32 @src(ptr byval(i32) readonly %p) {
  store i32 4, ptr %p
  ret i32 1
}
define i32 @tgt(ptr byval(i32) readonly %p) {
  ret i32 2
}
