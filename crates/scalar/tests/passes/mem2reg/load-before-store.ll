; All accesses are in one block, but the load sees the store of the iteration before.
define i32 @f(i32 %x) {
entry:
  %s = alloca i32
  br label %loop
loop:
  %old = load i32, ptr %s
  store i32 %x, ptr %s
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %old
}
declare i1 @more()
