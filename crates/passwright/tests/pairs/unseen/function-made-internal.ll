; Code outside the module may call it.
@v = global i32 1
define i32 @f(i32 %x) {
  ret i32 %x
}
