define i32 @pick(i1 %c, i32 %x) {
entry:
  %slot = alloca i32
  store i32 %x, ptr %slot
  br i1 %c, label %then, label %join

then:
  %answer = mul i32 6, 7
  store i32 %answer, ptr %slot
  br label %join

join:
  %result = load i32, ptr %slot
  ret i32 %result
}
