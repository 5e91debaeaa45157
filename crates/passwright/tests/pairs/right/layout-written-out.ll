; The layout is the triple's own.
target triple = "x86_64-unknown-linux-gnu"
define i32 @f(i32 %x) {
  %r = mul i32 %x, 8
  ret i32 %r
}
