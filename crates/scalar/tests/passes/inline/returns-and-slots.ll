; Two returns meet in a phi, the slot moves to the caller's entry, and `tail` is dropped.
declare void @use(ptr)

define internal i32 @callee(i32 %x) {
entry:
  %slot = alloca i32
  call void @use(ptr %slot)
  tail call void @use(ptr null)
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %low, label %high
low:
  ret i32 0
high:
  ret i32 %x
}

define i32 @f(i32 %a) {
entry:
  %b = call i32 @callee(i32 %a)
  %c = add i32 %b, 1
  ret i32 %c
}
