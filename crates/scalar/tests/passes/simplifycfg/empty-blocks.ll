; Only one of %a and %b can go, because the phi tells them apart.
define i32 @f(i32 %x) {
entry:
  switch i32 %x, label %other [ i32 1, label %a  i32 2, label %b  i32 3, label %other ], !prof !0
a:
  br label %join
b:
  br label %join
other:
  call void @g()
  br label %join
join:
  %v = phi i32 [ 10, %a ], [ 20, %b ], [ 30, %other ]
  ret i32 %v
}
declare void @g()
!0 = !{!"branch_weights", i32 1, i32 2, i32 3, i32 4}
