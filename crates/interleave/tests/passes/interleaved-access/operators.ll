; An operator between the load and its shuffles, and a division that must not get a poison divisor.
target triple = "aarch64-linux-gnu"

define <4 x i32> @subtract(ptr %p, <8 x i32> %x) {
  %wide = load <8 x i32>, ptr %p
  %d = sub nsw <8 x i32> %x, %wide
  %f1 = shufflevector <8 x i32> %d, <8 x i32> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  ret <4 x i32> %f1
}

define <4 x i32> @divide(ptr %p, <8 x i32> %x) {
  %wide = load <8 x i32>, ptr %p
  %d = udiv <8 x i32> %wide, %x
  %f1 = shufflevector <8 x i32> %d, <8 x i32> poison, <4 x i32> <i32 1, i32 poison, i32 5, i32 7>
  ret <4 x i32> %f1
}
