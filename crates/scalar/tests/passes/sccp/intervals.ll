; %wide is below 256, so the test is false, and only the cases 0 and 1 of %bit can be taken.
define i32 @f(i8 %x) {
entry:
  %wide = zext i8 %x to i32
  %large = icmp sgt i32 %wide, 255
  br i1 %large, label %other, label %choose
choose:
  %bit = lshr i32 %wide, 7
  switch i32 %bit, label %other [ i32 2, label %other  i32 0, label %zero  i32 1, label %one ], !prof !0
zero:
  ret i32 10
one:
  ret i32 11
other:
  ret i32 12
}
!0 = !{!"branch_weights", i32 1, i32 2, i32 3, i32 4}
