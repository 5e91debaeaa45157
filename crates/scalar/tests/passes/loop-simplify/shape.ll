define i32 @f(i1 %a, i1 %b, i1 %c) {
entry:
  br i1 %a, label %loop, label %exit
loop:
  %i = phi i32 [ 0, %entry ], [ 1, %loop ], [ 2, %more ]
  br i1 %b, label %loop, label %more, !llvm.loop !0
more:
  br i1 %c, label %loop, label %exit, !llvm.loop !0
exit:
  %r = phi i32 [ 7, %entry ], [ %i, %more ]
  ret i32 %r
}

!0 = distinct !{!0}
