; The alignment is an operand, and never more than the original's.
target triple = "armv7a-linux-gnueabihf"

define void @halves(ptr %p) #0 {
  %wide = load <16 x half>, ptr %p, align 2
  %f0 = shufflevector <16 x half> %wide, <16 x half> poison, <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>
  %f1 = shufflevector <16 x half> %wide, <16 x half> poison, <8 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>
  call void (...) @use(<8 x half> %f0, <8 x half> %f1)
  ret void
}

define void @pairs(ptr %p, <4 x float> %a, <4 x float> %b) #0 {
  %wide = shufflevector <4 x float> %a, <4 x float> %b, <8 x i32> <i32 0, i32 4, i32 1, i32 5, i32 2, i32 6, i32 3, i32 7>
  store <8 x float> %wide, ptr %p, align 4
  ret void
}

define void @no_neon(ptr %p) {
  %wide = load <8 x i32>, ptr %p
  %f0 = shufflevector <8 x i32> %wide, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %f1 = shufflevector <8 x i32> %wide, <8 x i32> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  call void (...) @use(<4 x i32> %f0, <4 x i32> %f1)
  ret void
}

declare void @use(...)

attributes #0 = { "target-features"="+neon" }
