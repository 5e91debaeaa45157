; Factor 6 from `ld3`, and zips in place of `st4` on a wide core.
target triple = "aarch64-linux-gnu"

define void @six(ptr %p) {
  %wide = load <48 x i16>, ptr %p
  %f1 = shufflevector <48 x i16> %wide, <48 x i16> poison, <8 x i32> <i32 1, i32 7, i32 13, i32 19, i32 25, i32 31, i32 37, i32 43>
  %f4 = shufflevector <48 x i16> %wide, <48 x i16> poison, <8 x i32> <i32 4, i32 10, i32 16, i32 22, i32 28, i32 34, i32 40, i32 46>
  call void (...) @use(<8 x i16> %f1, <8 x i16> %f4)
  ret void
}

define void @zips(ptr %p, <8 x i32> %a, <8 x i32> %b) "target-cpu"="neoverse-v2" {
  %wide = shufflevector <8 x i32> %a, <8 x i32> %b, <16 x i32> <i32 0, i32 4, i32 8, i32 12, i32 1, i32 5, i32 9, i32 13, i32 2, i32 6, i32 10, i32 14, i32 3, i32 7, i32 11, i32 15>
  store <16 x i32> %wide, ptr %p, align 4
  ret void
}

declare void @use(...)
