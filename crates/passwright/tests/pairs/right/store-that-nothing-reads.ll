; The address of the variable goes nowhere, and no code loads from it.
@v = internal global i32 0
define i1 @f(ptr %p) {
  store i32 1, ptr @v
  %r = icmp eq ptr %p, @v
  ret i1 %r
}
