; A read-only callee sees memory.
define i32 @get(ptr %p) memory(argmem: read) nounwind willreturn noinline {
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @src(ptr %p) {
  store i32 5, ptr %p
  %b = call i32 @get(ptr %p)
  ret i32 %b
}
define i32 @tgt(ptr %p) {
  %b = call i32 @get(ptr %p)
  store i32 5, ptr %p
  ret i32 %b
}
