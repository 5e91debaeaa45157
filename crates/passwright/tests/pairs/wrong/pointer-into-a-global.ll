; %q may be @g + 4.
@g = global [2 x i32] zeroinitializer
define i32 @src(ptr %q) {
  %p = getelementptr i32, ptr @g, i64 1
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @tgt(ptr %q) {
  %p = getelementptr i32, ptr @g, i64 1
  store i32 1, ptr %p
  store i32 2, ptr %q
  ret i32 1
}
