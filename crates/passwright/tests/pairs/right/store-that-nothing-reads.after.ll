@v = internal global i32 0
define i1 @f(ptr %p) {
  %r = icmp eq ptr %p, @v
  ret i1 %r
}
