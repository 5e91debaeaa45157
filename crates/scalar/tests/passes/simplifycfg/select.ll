; The add keeps its flag, because the select hides its poison. The weights move to the select.
define i32 @f(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %else, !prof !0
then:
  %up = add nsw i32 %x, 1
  br label %join
else:
  %down = sub i32 %x, 1
  br label %join
join:
  %v = phi i32 [ %up, %then ], [ %down, %else ]
  ret i32 %v
}
!0 = !{!"branch_weights", i32 3, i32 5}
