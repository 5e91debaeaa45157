define void @f(i64 %i) {
  %unread = alloca [4 x i32]
  %element = getelementptr i32, ptr %unread, i64 %i
  store i32 1, ptr %element
  %passed = alloca i32
  store i32 2, ptr %passed
  call void (...) @use(ptr %passed)
  store i32 3, ptr %passed
  ret void
}

declare void @use(...)
