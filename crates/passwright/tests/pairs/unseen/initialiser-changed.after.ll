@v = global i32 2
define i32 @f(i32 %x) {
  ret i32 %x
}
