; The phi tells which test failed, so the tests stay apart.
define i32 @f(i1 %c, i1 %d) {
entry:
  br i1 %c, label %second, label %no
second:
  br i1 %d, label %yes, label %no
yes:
  ret i32 0
no:
  %why = phi i32 [ 1, %entry ], [ 2, %second ]
  ret i32 %why
}
