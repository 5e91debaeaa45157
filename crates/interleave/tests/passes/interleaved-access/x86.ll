; Blends and a shuffle for each field, two shapes that `llc` does well, and plain SSE2.
target triple = "x86_64-linux-gnu"

define void @five(ptr %p) #0 {
  %wide = load <10 x double>, ptr %p, align 8
  %f0 = shufflevector <10 x double> %wide, <10 x double> poison, <2 x i32> <i32 0, i32 5>
  %f1 = shufflevector <10 x double> %wide, <10 x double> poison, <2 x i32> <i32 1, i32 6>
  call void (...) @use(<2 x double> %f0, <2 x double> %f1)
  ret void
}

define void @xyz(ptr %p) #0 {
  %wide = load <12 x double>, ptr %p, align 8
  %f0 = shufflevector <12 x double> %wide, <12 x double> poison, <4 x i32> <i32 0, i32 3, i32 6, i32 9>
  %f1 = shufflevector <12 x double> %wide, <12 x double> poison, <4 x i32> <i32 1, i32 4, i32 7, i32 10>
  %f2 = shufflevector <12 x double> %wide, <12 x double> poison, <4 x i32> <i32 2, i32 5, i32 8, i32 11>
  call void (...) @use(<4 x double> %f0, <4 x double> %f1, <4 x double> %f2)
  ret void
}

define void @pairs(ptr %p) #0 {
  %wide = load <16 x float>, ptr %p
  %f0 = shufflevector <16 x float> %wide, <16 x float> poison, <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>
  %f1 = shufflevector <16 x float> %wide, <16 x float> poison, <8 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>
  call void (...) @use(<8 x float> %f0, <8 x float> %f1)
  ret void
}

define void @sse2(ptr %p) {
  %wide = load <12 x float>, ptr %p
  %f0 = shufflevector <12 x float> %wide, <12 x float> poison, <4 x i32> <i32 0, i32 3, i32 6, i32 9>
  %f1 = shufflevector <12 x float> %wide, <12 x float> poison, <4 x i32> <i32 1, i32 4, i32 7, i32 10>
  %f2 = shufflevector <12 x float> %wide, <12 x float> poison, <4 x i32> <i32 2, i32 5, i32 8, i32 11>
  call void (...) @use(<4 x float> %f0, <4 x float> %f1, <4 x float> %f2)
  ret void
}

declare void @use(...)

attributes #0 = { "target-cpu"="x86-64-v3" }
