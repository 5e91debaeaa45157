; An id stays on a latch of its own loop, and of no other.
declare i1 @more()

; The inner latch, which has no id, must not become the outer one.
define void @outer_id() {
entry:
  br label %outer
outer:
  %a = call i1 @more()
  br i1 %a, label %inner, label %exit
inner:
  %b = call i1 @more()
  br i1 %b, label %inner, label %latch
latch:
  br label %outer, !llvm.loop !0
exit:
  ret void
}

; Nor must the inner latch take its id to the outer loop.
define void @inner_id() {
entry:
  br label %outer
outer:
  %a = call i1 @more()
  br i1 %a, label %inner, label %exit
inner:
  %b = call i1 @more()
  br i1 %b, label %inner, label %latch, !llvm.loop !1
latch:
  br label %outer
exit:
  ret void
}

; The inner loop goes, and its id with it.
define void @lost_loop() {
entry:
  br label %outer
outer:
  %a = call i1 @more()
  br i1 %a, label %inner, label %exit
inner:
  %b = call i1 @more()
  br i1 false, label %inner, label %outer, !llvm.loop !2
exit:
  ret void
}

; Joining the two conditions would make one latch for both loops.
define void @joined(i1 %c) {
entry:
  br label %outer
outer:
  %a = call i1 @more()
  br i1 %a, label %inner, label %exit
inner:
  %b = call i1 @more()
  br i1 %b, label %second, label %outer, !llvm.loop !3
second:
  br i1 %c, label %inner, label %outer
exit:
  ret void
}

; Here the id moves, to the only latch.
define void @moved() {
entry:
  br label %loop
loop:
  %a = call i1 @more()
  br i1 %a, label %latch, label %exit
latch:
  br label %loop, !llvm.loop !4
exit:
  ret void
}

!0 = distinct !{!0}
!1 = distinct !{!1}
!2 = distinct !{!2}
!3 = distinct !{!3}
!4 = distinct !{!4}
