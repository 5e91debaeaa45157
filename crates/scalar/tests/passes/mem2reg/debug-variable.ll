; The variable gets a value at each store and at the phi, which is in a landing pad.
define i32 @f() personality ptr @may_throw !dbg !3 {
entry:
  %s = alloca i32
    #dbg_declare(ptr %s, !4, !DIExpression(), !5)
  store i32 1, ptr %s
  invoke void @may_throw() to label %second unwind label %pad, !dbg !5
second:
  store i32 2, ptr %s
  invoke void @may_throw() to label %done unwind label %pad, !dbg !5
done:
  ret i32 0
pad:
  %caught = landingpad { ptr, i32 } catch ptr null
  %v = load i32, ptr %s
  ret i32 %v
}
declare void @may_throw()
!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "f.c", directory: ".")
!3 = distinct !DISubprogram(name: "f", file: !2, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocalVariable(name: "s", scope: !3)
!5 = !DILocation(line: 2, scope: !3)
