; `volatile`, another user, odd sizes, and a lane of `undef`, which a loaded lane that may be poison can't replace.
target triple = "aarch64-linux-gnu"

define void @volatile(ptr %p) {
  %wide = load volatile <8 x i32>, ptr %p
  %f0 = shufflevector <8 x i32> %wide, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %f1 = shufflevector <8 x i32> %wide, <8 x i32> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  call void (...) @use(<4 x i32> %f0, <4 x i32> %f1)
  ret void
}

define void @other_user(ptr %p) {
  %wide = load <8 x i32>, ptr %p
  %f0 = shufflevector <8 x i32> %wide, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %f1 = shufflevector <8 x i32> %wide, <8 x i32> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  call void (...) @use(<8 x i32> %wide)
  call void (...) @use(<4 x i32> %f0, <4 x i32> %f1)
  ret void
}

define void @narrow(ptr %p) {
  %wide = load <4 x i8>, ptr %p
  %f0 = shufflevector <4 x i8> %wide, <4 x i8> poison, <2 x i32> <i32 0, i32 2>
  %f1 = shufflevector <4 x i8> %wide, <4 x i8> poison, <2 x i32> <i32 1, i32 3>
  call void (...) @use(<2 x i8> %f0, <2 x i8> %f1)
  ret void
}

define void @odd_element(ptr %p) {
  %wide = load <16 x i24>, ptr %p
  %f0 = shufflevector <16 x i24> %wide, <16 x i24> poison, <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>
  %f1 = shufflevector <16 x i24> %wide, <16 x i24> poison, <8 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>
  call void (...) @use(<8 x i24> %f0, <8 x i24> %f1)
  ret void
}

define void @undef_lane(ptr %p) {
  %wide = load <7 x i32>, ptr %p
  %f0 = shufflevector <7 x i32> %wide, <7 x i32> undef, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %f1 = shufflevector <7 x i32> %wide, <7 x i32> undef, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  call void (...) @use(<4 x i32> %f0, <4 x i32> %f1)
  ret void
}

define void @past_the_end(ptr %p) {
  %wide = load <7 x i32>, ptr %p
  %f1 = shufflevector <7 x i32> %wide, <7 x i32> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 poison>
  call void (...) @use(<4 x i32> %f1)
  ret void
}

define void @scalable(ptr %p) {
  %wide = load <vscale x 8 x i32>, ptr %p
  %f = call { <vscale x 4 x i32>, <vscale x 4 x i32> } @llvm.vector.deinterleave2.nxv8i32(<vscale x 8 x i32> %wide)
  ret void
}

declare void @use(...)
