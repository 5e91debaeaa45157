; A phi needs an input for each repeated edge, and for the edge from unreachable code.
define i32 @f(i32 %x) {
entry:
  %s = alloca i32
  store i32 1, ptr %s
  switch i32 %x, label %other [ i32 0, label %join  i32 1, label %join ]
other:
  store i32 2, ptr %s
  br label %join
dead:
  %never = load i32, ptr %s
  call void @use(i32 %never)
  br label %join
join:
  %v = load i32, ptr %s
  ret i32 %v
}
declare void @use(i32)
