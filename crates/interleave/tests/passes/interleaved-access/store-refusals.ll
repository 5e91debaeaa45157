; Lanes that disagree, a start that would be negative or run past the end, another user, and `volatile`.
target triple = "aarch64-linux-gnu"

define void @disagree(ptr %p, <4 x i32> %a, <4 x i32> %b) {
  %wide = shufflevector <4 x i32> %a, <4 x i32> %b, <8 x i32> <i32 0, i32 4, i32 1, i32 5, i32 3, i32 6, i32 3, i32 7>
  store <8 x i32> %wide, ptr %p, align 4
  ret void
}

define void @negative_start(ptr %p, <4 x i32> %a, <4 x i32> %b) {
  %wide = shufflevector <4 x i32> %a, <4 x i32> %b, <8 x i32> <i32 poison, i32 4, i32 0, i32 5, i32 1, i32 6, i32 2, i32 7>
  store <8 x i32> %wide, ptr %p, align 4
  ret void
}

define void @past_the_end(ptr %p, <4 x i32> %a, <4 x i32> %b) {
  %wide = shufflevector <4 x i32> %a, <4 x i32> %b, <8 x i32> <i32 0, i32 5, i32 1, i32 6, i32 2, i32 7, i32 3, i32 poison>
  store <8 x i32> %wide, ptr %p, align 4
  ret void
}

define void @shared(ptr %p, <4 x i32> %a, <4 x i32> %b) {
  %wide = shufflevector <4 x i32> %a, <4 x i32> %b, <8 x i32> <i32 0, i32 4, i32 1, i32 5, i32 2, i32 6, i32 3, i32 7>
  store <8 x i32> %wide, ptr %p, align 4
  call void (...) @use(<8 x i32> %wide)
  ret void
}

define void @volatile(ptr %p, <4 x i32> %a, <4 x i32> %b) {
  %wide = shufflevector <4 x i32> %a, <4 x i32> %b, <8 x i32> <i32 0, i32 4, i32 1, i32 5, i32 2, i32 6, i32 3, i32 7>
  store volatile <8 x i32> %wide, ptr %p, align 4
  ret void
}

declare void @use(...)
