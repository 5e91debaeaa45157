; Stores with undefined lanes, and with fields that start anywhere or cross between the operands.
target triple = "aarch64-linux-gnu"

define void @plain(ptr %p, <4 x i32> %a, <4 x i32> %b) {
  %wide = shufflevector <4 x i32> %a, <4 x i32> %b, <8 x i32> <i32 0, i32 4, i32 1, i32 5, i32 2, i32 6, i32 3, i32 7>
  store <8 x i32> %wide, ptr %p, align 4
  ret void
}

define void @undefined_lanes(ptr %p, <4 x i32> %a, <4 x i32> %b) {
  %wide = shufflevector <4 x i32> %a, <4 x i32> %b, <8 x i32> <i32 poison, i32 4, i32 1, i32 poison, i32 2, i32 6, i32 poison, i32 7>
  store <8 x i32> %wide, ptr %p, align 4
  ret void
}

define void @any_start(ptr %p, <8 x i32> %a, <8 x i32> %b) {
  %wide = shufflevector <8 x i32> %a, <8 x i32> %b, <12 x i32> <i32 1, i32 6, i32 12, i32 2, i32 7, i32 13, i32 3, i32 8, i32 14, i32 4, i32 9, i32 15>
  store <12 x i32> %wide, ptr %p, align 4
  ret void
}
