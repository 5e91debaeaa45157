define weak i32 @g() {
  ret i32 1
}
define i32 @f() {
  %r = add i32 0, 1
  ret i32 %r
}
