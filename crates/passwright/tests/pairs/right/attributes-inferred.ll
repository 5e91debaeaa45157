; A caller may rely on the promises that its callee is held to.
define i32 @get(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @f(ptr %p) {
  %v = call i32 @get(ptr %p)
  ret i32 %v
}
