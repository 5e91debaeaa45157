; The linker may pick another body.
define weak i32 @g() {
  ret i32 1
}
define i32 @f() {
  %r = call i32 @g()
  ret i32 %r
}
