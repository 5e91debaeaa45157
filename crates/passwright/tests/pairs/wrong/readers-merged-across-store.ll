; A read-only callee sees memory.
declare i32 @get(ptr) memory(argmem: read) nounwind willreturn
define i32 @src(ptr %p) {
  %a = call i32 @get(ptr %p)
  store i32 5, ptr %p
  %b = call i32 @get(ptr %p)
  %d = sub i32 %a, %b
  ret i32 %d
}
define i32 @tgt(ptr %p) {
  store i32 5, ptr %p
  ret i32 0
}
