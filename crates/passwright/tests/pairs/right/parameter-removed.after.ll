define internal i32 @scale(i32 %x) {
  %r = mul i32 %x, 4
  ret i32 %r
}
define i32 @f(i32 %x) {
  %r = call i32 @scale(i32 %x)
  ret i32 %r
}
