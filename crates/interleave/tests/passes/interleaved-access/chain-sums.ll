; Weights that `pmaddubsw` takes as they are, ones that it takes with signed pixels, and ones for
; which it would saturate either way.
target triple = "x86_64-linux-gnu"

define void @small(ptr %in, ptr %out) #0 {
  %wide = load <32 x i8>, ptr %in, align 1
  %f0 = shufflevector <32 x i8> %wide, <32 x i8> poison, <16 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14, i32 16, i32 18, i32 20, i32 22, i32 24, i32 26, i32 28, i32 30>
  %f1 = shufflevector <32 x i8> %wide, <32 x i8> poison, <16 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15, i32 17, i32 19, i32 21, i32 23, i32 25, i32 27, i32 29, i32 31>
  %x0 = zext <16 x i8> %f0 to <16 x i32>
  %p0 = mul <16 x i32> %x0, splat (i32 53)
  %x1 = zext <16 x i8> %f1 to <16 x i32>
  %p1 = mul <16 x i32> %x1, splat (i32 75)
  %sum = add <16 x i32> %p0, %p1
  %high = lshr <16 x i32> %sum, splat (i32 8)
  %y = trunc <16 x i32> %high to <16 x i8>
  store <16 x i8> %y, ptr %out, align 1
  ret void
}

define void @large(ptr %in, ptr %out) #0 {
  %wide = load <32 x i8>, ptr %in, align 1
  %f0 = shufflevector <32 x i8> %wide, <32 x i8> poison, <16 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14, i32 16, i32 18, i32 20, i32 22, i32 24, i32 26, i32 28, i32 30>
  %f1 = shufflevector <32 x i8> %wide, <32 x i8> poison, <16 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15, i32 17, i32 19, i32 21, i32 23, i32 25, i32 27, i32 29, i32 31>
  %x0 = zext <16 x i8> %f0 to <16 x i32>
  %p0 = mul <16 x i32> %x0, splat (i32 100)
  %x1 = zext <16 x i8> %f1 to <16 x i32>
  %p1 = mul <16 x i32> %x1, splat (i32 156)
  %sum = add <16 x i32> %p0, %p1
  %high = lshr <16 x i32> %sum, splat (i32 8)
  %y = trunc <16 x i32> %high to <16 x i8>
  store <16 x i8> %y, ptr %out, align 1
  ret void
}

define void @saturating(ptr %in, ptr %out) #0 {
  %wide = load <32 x i8>, ptr %in, align 1
  %f0 = shufflevector <32 x i8> %wide, <32 x i8> poison, <16 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14, i32 16, i32 18, i32 20, i32 22, i32 24, i32 26, i32 28, i32 30>
  %f1 = shufflevector <32 x i8> %wide, <32 x i8> poison, <16 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15, i32 17, i32 19, i32 21, i32 23, i32 25, i32 27, i32 29, i32 31>
  %x0 = zext <16 x i8> %f0 to <16 x i32>
  %p0 = mul <16 x i32> %x0, splat (i32 200)
  %x1 = zext <16 x i8> %f1 to <16 x i32>
  %p1 = mul <16 x i32> %x1, splat (i32 200)
  %sum = add <16 x i32> %p0, %p1
  %high = lshr <16 x i32> %sum, splat (i32 8)
  %y = trunc <16 x i32> %high to <16 x i8>
  store <16 x i8> %y, ptr %out, align 1
  ret void
}

attributes #0 = { "target-cpu"="x86-64-v3" }
