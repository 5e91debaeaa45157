; The callee writes its own copy.
define internal void @callee(ptr byval({ i32, i32 }) align 16 %pair) {
  store i32 1, ptr %pair, align 16
  ret void
}

define void @f(ptr %p) {
  call void @callee(ptr byval({ i32, i32 }) %p)
  ret void
}
