; Only `%sum` is stored in every iteration.
define void @f(ptr noalias %sum, ptr noalias %sometimes, i1 %c) {
entry:
  br label %loop
loop:
  %old = load i32, ptr %sum
  %new = add i32 %old, 1
  store i32 %new, ptr %sum
  br i1 %c, label %then, label %latch
then:
  store i32 %new, ptr %sometimes
  br label %latch
latch:
  %more = icmp ult i32 %new, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
