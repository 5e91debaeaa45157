@ready = global i32 0
define i32 @f(i32 %x) {
  %y = shl i32 %x, 1
  ret i32 %y
}
