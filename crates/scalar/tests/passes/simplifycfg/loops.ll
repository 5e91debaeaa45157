; The metadata of the empty latch moves to the branch. The empty infinite loop stays.
define void @f() {
entry:
  br label %loop
loop:
  %again = call i1 @more()
  br i1 %again, label %latch, label %forever
latch:
  br label %loop, !llvm.loop !0
forever:
  br label %forever
}
declare i1 @more()
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
