; A store that may alias, a call that may not return, and bytes that no load touches.
target triple = "aarch64-linux-gnu"

define void @store(ptr %p, ptr %q) {
  %a0 = getelementptr i64, ptr %p, i64 0
  %x0 = load i64, ptr %a0
  %a1 = getelementptr i64, ptr %p, i64 1
  %x1 = load i64, ptr %a1
  store i8 0, ptr %q
  %a2 = getelementptr i64, ptr %p, i64 2
  %x2 = load i64, ptr %a2
  %a3 = getelementptr i64, ptr %p, i64 3
  %x3 = load i64, ptr %a3
  %h0 = insertelement <2 x i64> poison, i64 %x0, i32 0
  %f0 = insertelement <2 x i64> %h0, i64 %x2, i32 1
  %h1 = insertelement <2 x i64> poison, i64 %x1, i32 0
  %f1 = insertelement <2 x i64> %h1, i64 %x3, i32 1
  call void (...) @use(<2 x i64> %f0, <2 x i64> %f1)
  ret void
}

define void @call(ptr %p, ptr %q) {
  %a0 = getelementptr i64, ptr %p, i64 0
  %x0 = load i64, ptr %a0
  %a1 = getelementptr i64, ptr %p, i64 1
  %x1 = load i64, ptr %a1
  call void (...) @use() memory(none)
  %a2 = getelementptr i64, ptr %p, i64 2
  %x2 = load i64, ptr %a2
  %a3 = getelementptr i64, ptr %p, i64 3
  %x3 = load i64, ptr %a3
  %h0 = insertelement <2 x i64> poison, i64 %x0, i32 0
  %f0 = insertelement <2 x i64> %h0, i64 %x2, i32 1
  %h1 = insertelement <2 x i64> poison, i64 %x1, i32 0
  %f1 = insertelement <2 x i64> %h1, i64 %x3, i32 1
  call void (...) @use(<2 x i64> %f0, <2 x i64> %f1)
  ret void
}

define void @gaps(ptr %p, ptr %q) {
  %a0 = getelementptr i64, ptr %p, i64 0
  %x0 = load i64, ptr %a0
  %a1 = getelementptr i64, ptr %p, i64 1
  %x1 = load i64, ptr %a1
  %a2 = getelementptr i64, ptr %p, i64 3
  %x2 = load i64, ptr %a2
  %a3 = getelementptr i64, ptr %p, i64 4
  %x3 = load i64, ptr %a3
  %h0 = insertelement <2 x i64> poison, i64 %x0, i32 0
  %f0 = insertelement <2 x i64> %h0, i64 %x2, i32 1
  %h1 = insertelement <2 x i64> poison, i64 %x1, i32 0
  %f1 = insertelement <2 x i64> %h1, i64 %x3, i32 1
  call void (...) @use(<2 x i64> %f0, <2 x i64> %f1)
  ret void
}

declare void @use(...)
