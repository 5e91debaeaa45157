define void @step(i32 %x) !dbg !3 {
  %next = add nsw i32 %x, 1
  %positive = icmp sgt i32 %next, 0
  br i1 %positive, label %done, label %done, !dbg !5
done:
  ret void
}

define i32 @main() {
  call void @step(i32 2147483647)
  ret i32 0
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "step.c", directory: "")
!3 = distinct !DISubprogram(name: "step", file: !2, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 3, column: 7, scope: !3)
