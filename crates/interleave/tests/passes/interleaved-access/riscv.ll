; Segments of up to eight fields, which must be aligned.
target triple = "riscv64-linux-gnu"

define void @five(ptr %p) #0 {
  %wide = load <10 x i32>, ptr %p
  %f0 = shufflevector <10 x i32> %wide, <10 x i32> poison, <2 x i32> <i32 0, i32 5>
  %f1 = shufflevector <10 x i32> %wide, <10 x i32> poison, <2 x i32> <i32 1, i32 6>
  %f2 = shufflevector <10 x i32> %wide, <10 x i32> poison, <2 x i32> <i32 2, i32 7>
  %f3 = shufflevector <10 x i32> %wide, <10 x i32> poison, <2 x i32> <i32 3, i32 8>
  %f4 = shufflevector <10 x i32> %wide, <10 x i32> poison, <2 x i32> <i32 4, i32 9>
  call void (...) @use(<2 x i32> %f0, <2 x i32> %f1, <2 x i32> %f2, <2 x i32> %f3, <2 x i32> %f4)
  ret void
}

define void @three(ptr %p, <6 x i32> %a, <6 x i32> %b) #0 {
  %wide = shufflevector <6 x i32> %a, <6 x i32> %b, <12 x i32> <i32 0, i32 4, i32 8, i32 1, i32 5, i32 9, i32 2, i32 6, i32 10, i32 3, i32 7, i32 11>
  store <12 x i32> %wide, ptr %p, align 4
  ret void
}

define void @misaligned(ptr %p) #0 {
  %wide = load <8 x i32>, ptr %p, align 1
  %f0 = shufflevector <8 x i32> %wide, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %f1 = shufflevector <8 x i32> %wide, <8 x i32> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  call void (...) @use(<4 x i32> %f0, <4 x i32> %f1)
  ret void
}

declare void @use(...)

attributes #0 = { "target-features"="+v" }
