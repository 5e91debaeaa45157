define void @f(ptr %p, ptr %q, i64 %x) {
  %field = getelementptr i8, ptr %p, i64 8
  %a = load i32, ptr %field, !range !0
  store i64 %x, ptr %p
  %b = load i32, ptr %field
  %low = load i16, ptr %p
  store i32 %b, ptr %field
  store i32 0, ptr %q
  %c = load i32, ptr %field
  call void (...) @use(i32 %a, i32 %b, i16 %low, i32 %c)
  ret void
}

!0 = !{i32 0, i32 2}

declare void @use(...)
