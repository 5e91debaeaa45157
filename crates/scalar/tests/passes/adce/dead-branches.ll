; Nothing depends on either branch, so their conditions and the load die with them.
define i32 @f(i32 %x, ptr %p) {
entry:
  %c = icmp eq i32 %x, 0
  br i1 %c, label %then, label %join
then:
  %y = load i32, ptr %p
  switch i32 %y, label %join [ i32 1, label %inner ]
inner:
  br label %join
join:
  %unused = phi i32 [ 0, %entry ], [ %y, %then ], [ 2, %inner ]
  ret i32 %x
}
