; The copy says where it was inlined, and has no alias scopes.
define internal i32 @callee(ptr %p) !dbg !3 {
  %x = load i32, ptr %p, !dbg !5, !alias.scope !10
    #dbg_value(i32 %x, !7, !DIExpression(), !5)
  ret i32 %x, !dbg !5
}

define i32 @f(ptr %p) !dbg !4 {
  %y = call i32 @callee(ptr %p), !dbg !6
  ret i32 %y, !dbg !6
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "f.c", directory: "")
!3 = distinct !DISubprogram(name: "callee", file: !2, line: 1, spFlags: DISPFlagDefinition, unit: !1)
!4 = distinct !DISubprogram(name: "f", file: !2, line: 5, spFlags: DISPFlagDefinition, unit: !1)
!5 = !DILocation(line: 2, scope: !3)
!6 = !DILocation(line: 6, scope: !4)
!7 = !DILocalVariable(name: "x", scope: !3)
!8 = distinct !{!8}
!9 = distinct !{!9, !8}
!10 = !{!9}
