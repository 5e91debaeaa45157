target datalayout = "E"

define i8 @f(i32 %x) {
  %s = alloca i32
  store i32 %x, ptr %s
  %first = load i8, ptr %s
  ret i8 %first
}
