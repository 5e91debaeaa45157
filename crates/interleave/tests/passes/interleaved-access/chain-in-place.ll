; The same operation on each field, with other constants, needs no shuffle at all.
target triple = "aarch64-linux-gnu"

define void @brighten(ptr %in, ptr %out) {
  %wide = load <16 x i8>, ptr %in, align 1
  %f0 = shufflevector <16 x i8> %wide, <16 x i8> poison, <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>
  %f1 = shufflevector <16 x i8> %wide, <16 x i8> poison, <8 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>
  %g0 = call <8 x i8> @llvm.uadd.sat.v8i8(<8 x i8> %f0, <8 x i8> splat (i8 10))
  %g1 = call <8 x i8> @llvm.uadd.sat.v8i8(<8 x i8> %f1, <8 x i8> splat (i8 20))
  %all = shufflevector <8 x i8> %g0, <8 x i8> %g1, <16 x i32> <i32 0, i32 8, i32 1, i32 9, i32 2, i32 10, i32 3, i32 11, i32 4, i32 12, i32 5, i32 13, i32 6, i32 14, i32 7, i32 15>
  store <16 x i8> %all, ptr %out, align 1
  ret void
}

declare <8 x i8> @llvm.uadd.sat.v8i8(<8 x i8>, <8 x i8>)
