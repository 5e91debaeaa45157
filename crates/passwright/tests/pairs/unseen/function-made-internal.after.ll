@v = global i32 1
define internal i32 @f(i32 %x) {
  ret i32 %x
}
