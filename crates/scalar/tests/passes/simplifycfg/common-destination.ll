; Both tests leave for %no, on opposite sides. %y may be poison, so this must not become `and`.
define void @f(i32 %x, i32 %y) {
entry:
  %c = icmp slt i32 %x, 0
  br i1 %c, label %no, label %second, !prof !0
second:
  %d = icmp ult i32 %y, 9
  br i1 %d, label %yes, label %no, !prof !0
yes:
  call void @g()
  ret void
no:
  ret void
}
declare void @g()
!0 = !{!"branch_weights", i32 100, i32 300}
