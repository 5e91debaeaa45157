; A read-only callee sees a local that it is given.
declare i32 @get(ptr) memory(read) nounwind willreturn
define i32 @src(i32 %x) {
  %s = alloca i32
  store i32 %x, ptr %s
  %a = call i32 @get(ptr %s)
  ret i32 %a
}
define i32 @tgt(i32 %x) {
  %s = alloca i32
  %a = call i32 @get(ptr %s)
  ret i32 %a
}
