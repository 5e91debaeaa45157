; A constant can stand for undef. %x can't, because it may be poison.
define i32 @f(i1 %c, i32 %x) {
entry:
  %a = alloca i32
  %b = alloca i32
  br i1 %c, label %then, label %join
then:
  store i32 7, ptr %a
  store i32 %x, ptr %b
  br label %join
join:
  %from.a = load i32, ptr %a
  %from.b = load i32, ptr %b
  %sum = add i32 %from.a, %from.b
  ret i32 %sum
}
