; It is checked through them.
define internal i32 @scale(i32 %x, i32 %by) {
  %r = mul i32 %x, %by
  ret i32 %r
}
define i32 @f(i32 %x) {
  %r = call i32 @scale(i32 %x, i32 4)
  ret i32 %r
}
