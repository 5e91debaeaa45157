define i32 @f(i32 %x, i32 %y) !dbg !3 {
  %s = alloca { i32, i32 }
    #dbg_declare(ptr %s, !5, !DIExpression(), !7)
  store i32 %x, ptr %s
  %second = getelementptr i8, ptr %s, i64 4
  store i32 %y, ptr %second
  %a = load i32, ptr %s
  %b = load i32, ptr %second
  %r = add i32 %a, %b
  ret i32 %r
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
