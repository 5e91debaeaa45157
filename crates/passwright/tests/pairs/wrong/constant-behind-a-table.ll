; @f returns what the table leads to.
@inner = constant i32 1
@table = constant ptr @inner
define i32 @f() {
  %p = load ptr, ptr @table
  %v = load i32, ptr %p
  ret i32 %v
}
