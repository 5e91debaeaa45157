define i64 @f(i64 %n) !dbg !3 {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
    #dbg_value(i64 %i, !5, !DIExpression(), !7)
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %exit
body:
    #dbg_value(i64 %i, !5, !DIExpression(), !7)
  %next = add i64 %i, 3
  br label %test, !llvm.loop !8
exit:
  ret i64 %i
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "v", scope: !3, type: !6)
!6 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!7 = !DILocation(line: 2, scope: !3)
!8 = distinct !{!8}
