@mode = internal global i32 0
define void @set() {
  store i32 10, ptr @mode
  ret void
}
define i1 @f() {
  %v = load i32, ptr @mode
  %r = icmp ule i32 %v, 10
  ret i1 true
}
