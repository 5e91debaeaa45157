; The replacement promises to write the bytes before it reads them.
define i32 @src(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @tgt(ptr initializes((0, 4)) %p) {
  %v = load i32, ptr %p
  ret i32 %v
}
