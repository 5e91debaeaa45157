declare void @llvm.experimental.noalias.scope.decl(metadata)

; In order: int, float, char, pair.first, pair.second, int spelled again, another language's float.
define void @types(ptr %a, ptr %b, ptr %c, ptr %d, ptr %e, ptr %f, ptr %g) {
  ; 0 1 no
  ; 0 2 may
  ; 0 3 may
  ; 3 4 no
  ; 0 5 may
  ; 1 5 no
  ; 0 6 may
  ; 0 7 must
  store i32 0, ptr %a, !tbaa !{!2, !2, i64 0}
  store i32 0, ptr %b, !tbaa !{!3, !3, i64 0}
  store i32 0, ptr %c, !tbaa !{!1, !1, i64 0}
  store i32 0, ptr %d, !tbaa !{!4, !2, i64 0}
  store i32 0, ptr %e, !tbaa !{!4, !2, i64 4}
  store i32 0, ptr %f, !tbaa !{!5, !5, i64 0}
  store i32 0, ptr %g, !tbaa !{!7, !7, i64 0}
  store i32 0, ptr %a, !tbaa !{!3, !3, i64 0}
  ret void
}

define void @scopes(ptr %a, ptr %b, ptr %c, ptr %d) {
  ; 0 1 no
  ; 0 1 no across iterations
  ; 0 1 may across threads
  ; 1 2 may
  ; 0 3 may
  call void @llvm.experimental.noalias.scope.decl(metadata !{!11})
  store i32 0, ptr %a, !alias.scope !{!11}
  store i32 0, ptr %b, !noalias !{!11}
  store i32 0, ptr %c, !alias.scope !{!11, !12}
  store i32 0, ptr %d, !noalias !{!12}
  ret void
}

define void @scope_of_one_iteration(ptr %a, ptr %b) {
  ; 0 1 no
  ; 0 1 may across iterations
entry:
  br label %loop
loop:
  call void @llvm.experimental.noalias.scope.decl(metadata !{!11})
  store i32 0, ptr %a, !alias.scope !{!11}
  store i32 0, ptr %b, !noalias !{!11}
  br label %loop
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 4}
!5 = !{!"int", !6, i64 0}
!6 = !{!"char", !0, i64 0}
!7 = !{!"float", !{!"other root"}, i64 0}
!10 = distinct !{!10}
!11 = distinct !{!11, !10}
!12 = distinct !{!12, !10}
