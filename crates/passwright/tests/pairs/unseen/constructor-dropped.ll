; A module is more than its functions.
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @start, ptr null }]
@ready = global i32 0
define internal void @start() { store i32 1, ptr @ready ret void }
define i32 @f(i32 %x) {
  %y = mul i32 %x, 2
  ret i32 %y
}
