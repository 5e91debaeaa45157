; Code outside the module may read the variable.
@v = global i32 1
define i32 @f(i32 %x) {
  ret i32 %x
}
