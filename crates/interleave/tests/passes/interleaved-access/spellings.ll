; The intrinsics, and shuffles of shuffles.
target triple = "aarch64-linux-gnu"

define void @intrinsics(ptr %p, ptr %q, <4 x i32> %c) {
  %wide = load <8 x i32>, ptr %p
  %pair = call { <4 x i32>, <4 x i32> } @llvm.vector.deinterleave2.v8i32(<8 x i32> %wide)
  %a = extractvalue { <4 x i32>, <4 x i32> } %pair, 0
  %b = extractvalue { <4 x i32>, <4 x i32> } %pair, 1
  %out = call <12 x i32> @llvm.vector.interleave3.v12i32(<4 x i32> %b, <4 x i32> %a, <4 x i32> %c)
  store <12 x i32> %out, ptr %q
  ret void
}

define <2 x i64> @unzip_twice(ptr %p) {
  %wide = load <8 x i64>, ptr %p
  %odd = shufflevector <8 x i64> %wide, <8 x i64> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  %f3 = shufflevector <4 x i64> %odd, <4 x i64> poison, <2 x i32> <i32 1, i32 3>
  ret <2 x i64> %f3
}
