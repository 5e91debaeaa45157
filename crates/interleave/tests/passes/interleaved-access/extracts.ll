; An extract moves onto a shuffle that holds its lane and dominates it, or nothing changes.
target triple = "aarch64-linux-gnu"

define void @moved(ptr %p) {
  %wide = load <8 x i32>, ptr %p
  %f0 = shufflevector <8 x i32> %wide, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %e = extractelement <8 x i32> %wide, i32 6
  call void (...) @use(i32 %e)
  call void (...) @use(<4 x i32> %f0)
  ret void
}

define void @no_such_field(ptr %p) {
  %wide = load <8 x i32>, ptr %p
  %f0 = shufflevector <8 x i32> %wide, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %e = extractelement <8 x i32> %wide, i32 5
  call void (...) @use(i32 %e)
  call void (...) @use(<4 x i32> %f0)
  ret void
}

define void @not_dominated(ptr %p) {
  %wide = load <8 x i32>, ptr %p
  %e = extractelement <8 x i32> %wide, i32 2
  %f0 = shufflevector <8 x i32> %wide, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  call void (...) @use(i32 %e, <4 x i32> %f0)
  ret void
}

declare void @use(...)
