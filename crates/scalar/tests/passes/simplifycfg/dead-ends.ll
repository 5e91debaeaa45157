; Nothing runs after @stop. A branch to a store through null never goes there.
define i32 @f(i1 %c, i1 %d) {
entry:
  br i1 %c, label %fail, label %second
fail:
  call void @stop()
  br label %exit
second:
  br i1 %d, label %crash, label %exit
crash:
  store i32 1, ptr null
  br label %exit
exit:
  %v = phi i32 [ 1, %fail ], [ 2, %second ], [ 3, %crash ]
  ret i32 %v
}
declare void @stop() noreturn
