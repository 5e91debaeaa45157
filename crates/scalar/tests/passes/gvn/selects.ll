; Only the uses that one edge leads to get an arm.
define i32 @f(i1 %c, i32 %a, i32 %b, ptr %p) {
entry:
  %s = select i1 %c, i32 %a, i32 %b
  br i1 %c, label %then, label %join
then:
  store i32 %s, ptr %p
  br label %join
join:
  %r = phi i32 [ %s, %entry ], [ 0, %then ]
  %sum = add i32 %r, %s
  ret i32 %sum
}
