; passes: inline,sccp
; Only what binds locally is known.
@seen = constant i32 1
@local = dso_local constant i32 2
define i32 @hook() {
  ret i32 3
}
define hidden i32 @hidden() {
  ret i32 4
}
define [4 x i32] @f() {
  %a = load i32, ptr @seen
  %b = load i32, ptr @local
  %c = call i32 @hook()
  %d = call i32 @hidden()
  %1 = insertvalue [4 x i32] poison, i32 %a, 0
  %2 = insertvalue [4 x i32] %1, i32 %b, 1
  %3 = insertvalue [4 x i32] %2, i32 %c, 2
  %4 = insertvalue [4 x i32] %3, i32 %d, 3
  ret [4 x i32] %4
}
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
