; One shuffle that holds all fields is one `ld2`.
target triple = "aarch64-linux-gnu"

define <8 x i32> @f(ptr %p) {
  %wide = load <8 x i32>, ptr %p
  %all = shufflevector <8 x i32> %wide, <8 x i32> poison, <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 1, i32 3, i32 5, i32 7>
  ret <8 x i32> %all
}
