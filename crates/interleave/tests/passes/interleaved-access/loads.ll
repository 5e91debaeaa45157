; A load with all its fields, with one, with pointers, and wider than a register.
target triple = "aarch64-linux-gnu"

define void @three(ptr %p) {
  %wide = load <12 x i32>, ptr %p
  %f0 = shufflevector <12 x i32> %wide, <12 x i32> poison, <4 x i32> <i32 0, i32 3, i32 6, i32 9>
  %f1 = shufflevector <12 x i32> %wide, <12 x i32> poison, <4 x i32> <i32 1, i32 4, i32 7, i32 10>
  %f2 = shufflevector <12 x i32> %wide, <12 x i32> poison, <4 x i32> <i32 2, i32 5, i32 8, i32 11>
  call void (...) @use(<4 x i32> %f0, <4 x i32> %f1, <4 x i32> %f2)
  ret void
}

define void @one_of_four(ptr %p) {
  %wide = load <8 x i64>, ptr %p
  %f2 = shufflevector <8 x i64> %wide, <8 x i64> poison, <2 x i32> <i32 2, i32 6>
  call void (...) @use(<2 x i64> %f2)
  ret void
}

define void @pointers(ptr %p) {
  %wide = load <4 x ptr>, ptr %p
  %f0 = shufflevector <4 x ptr> %wide, <4 x ptr> poison, <2 x i32> <i32 0, i32 2>
  %f1 = shufflevector <4 x ptr> %wide, <4 x ptr> poison, <2 x i32> <i32 1, i32 3>
  call void (...) @use(<2 x ptr> %f0, <2 x ptr> %f1)
  ret void
}

define void @split(ptr %p) {
  %wide = load <12 x float>, ptr %p
  %f0 = shufflevector <12 x float> %wide, <12 x float> poison, <6 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10>
  %f1 = shufflevector <12 x float> %wide, <12 x float> poison, <6 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11>
  call void (...) @use(<6 x float> %f0, <6 x float> %f1)
  ret void
}

declare void @use(...)
