; Wide integers, floats, vectors, casts, aggregates and intrinsics.
define void @f(ptr %out) {
  %wide = shl i128 3, 100
  store i128 %wide, ptr %out
  %half = fdiv float 1.0, 2.0
  %root = call float @llvm.sqrt.f32(float 6.25)
  %sum = fadd float %half, %root
  %three = fptosi float %sum to i16
  %pair = insertelement <2 x i16> <i16 1, i16 poison>, i16 %three, i32 1
  %swapped = shufflevector <2 x i16> %pair, <2 x i16> poison, <2 x i32> <i32 1, i32 0>
  %doubled = add <2 x i16> %swapped, %swapped
  %bits = bitcast <2 x i16> %doubled to i32
  store i32 %bits, ptr %out
  %checked = call { i8, i1 } @llvm.umul.with.overflow.i8(i8 16, i8 17)
  %overflow = extractvalue { i8, i1 } %checked, 1
  store i1 %overflow, ptr %out
  ret void
}
declare float @llvm.sqrt.f32(float)
declare { i8, i1 } @llvm.umul.with.overflow.i8(i8, i8)
