define void @f() {
entry:
  br label %barriers
barriers:
  %i = phi i32 [ 0, %entry ], [ 1, %barriers ]
  call void @barrier()
  %more = icmp eq i32 %i, 0
  br i1 %more, label %barriers, label %between
between:
  br label %disabled
disabled:
  br i1 false, label %disabled, label %exit, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}

declare void @barrier() convergent nounwind
