; Fields of four bytes. As one element, a byte of poison would spread to the other three.
target triple = "aarch64-linux-gnu"

define void @defined(ptr %p) {
  %wide = load <16 x i8>, ptr %p, align 4, !noundef !{}
  %even = shufflevector <16 x i8> %wide, <16 x i8> poison, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %odd = shufflevector <16 x i8> %wide, <16 x i8> poison, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  call void (...) @use(<8 x i8> %even, <8 x i8> %odd)
  ret void
}

define void @maybe_poison(ptr %p) {
  %wide = load <16 x i8>, ptr %p, align 4
  %even = shufflevector <16 x i8> %wide, <16 x i8> poison, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %odd = shufflevector <16 x i8> %wide, <16 x i8> poison, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  call void (...) @use(<8 x i8> %even, <8 x i8> %odd)
  ret void
}

define void @store(ptr %p, <8 x i8> %a, <8 x i8> %b) {
  %wide = shufflevector <8 x i8> %a, <8 x i8> %b, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11, i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  store <16 x i8> %wide, ptr %p
  ret void
}

declare void @use(...)
