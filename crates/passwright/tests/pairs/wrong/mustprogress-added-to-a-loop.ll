; The loop that never ended is now undefined.
define void @src(i1 noundef %c) {
e:
  br label %l
l:
  br i1 %c, label %l, label %x
x:
  ret void
}
define void @tgt(i1 noundef %c) {
e:
  br label %l
l:
  br i1 %c, label %l, label %x, !llvm.loop !0
x:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
