; In %then, %c is known. The second phi repeats the first.
define i32 @f(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  call void @g()
  br i1 %c, label %join, label %never
never:
  ret i32 -1
join:
  %a = phi i32 [ 0, %entry ], [ 1, %then ]
  %b = phi i32 [ 0, %entry ], [ 1, %then ]
  %sum = add i32 %a, %b
  ret i32 %sum
}
declare void @g()
