; The first sum loses `nsw`. Under the branch, `%x` and the opposite test are known.
define i32 @f(i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  %b = add i32 %y, %x
  %is = icmp eq i32 %x, 3
  br i1 %is, label %then, label %join
then:
  %is.not = icmp ne i32 %x, 3
  %square = mul i32 %x, %x
  call void (...) @use(i1 %is.not, i32 %square)
  br label %join
join:
  %again = mul i32 %x, %x
  call void (...) @use(i32 %a, i32 %b)
  ret i32 %again
}

declare void @use(...)
