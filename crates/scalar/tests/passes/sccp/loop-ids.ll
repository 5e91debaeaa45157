; The inner loop goes, so its id must not stay on what is now the outer latch.
declare i1 @more()
define void @f() {
entry:
  br label %outer
outer:
  %a = call i1 @more()
  br i1 %a, label %inner, label %exit
inner:
  br i1 false, label %inner, label %outer, !llvm.loop !0
exit:
  ret void
}

define void @still_a_latch() {
entry:
  br label %loop
loop:
  %a = call i1 @more()
  br i1 true, label %loop, label %exit, !llvm.loop !1
exit:
  ret void
}
!0 = distinct !{!0}
!1 = distinct !{!1}
