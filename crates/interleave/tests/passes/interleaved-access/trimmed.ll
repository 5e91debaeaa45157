; The last gap is not loaded, so the second `ld4` starts one element early.
target triple = "aarch64-linux-gnu"

define void @rgba(ptr %p) {
  %wide = load <15 x i32>, ptr %p
  %f0 = shufflevector <15 x i32> %wide, <15 x i32> poison, <4 x i32> <i32 0, i32 4, i32 8, i32 12>
  %f1 = shufflevector <15 x i32> %wide, <15 x i32> poison, <4 x i32> <i32 1, i32 5, i32 9, i32 13>
  %f2 = shufflevector <15 x i32> %wide, <15 x i32> poison, <4 x i32> <i32 2, i32 6, i32 10, i32 14>
  call void (...) @use(<4 x i32> %f0, <4 x i32> %f1, <4 x i32> %f2)
  ret void
}

declare void @use(...)
