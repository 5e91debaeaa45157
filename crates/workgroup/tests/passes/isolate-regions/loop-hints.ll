; Only one of the two ways round the loop promises progress, so their common latch must not.
declare void @_Z7barrierj(i32)

define void @one_promises(i1 %a, i1 %b) {
entry:
  br label %head
head:
  call void @_Z7barrierj(i32 1)
  br i1 %a, label %body, label %done
body:
  br i1 %b, label %left, label %right
left:
  br label %head, !llvm.loop !0
right:
  br label %head
done:
  ret void
}

; Both do, one of them from a branch.
define void @both_promise(i1 %a, i1 %b) {
entry:
  br label %head
head:
  call void @_Z7barrierj(i32 1)
  br i1 %a, label %body, label %done
body:
  br i1 %b, label %head, label %right, !llvm.loop !2
right:
  br label %head, !llvm.loop !2
done:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
!2 = distinct !{!2, !1}
