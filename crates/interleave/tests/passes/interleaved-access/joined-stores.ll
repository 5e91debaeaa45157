; Two zips that are stored side by side, and the same around a load that may see the first.
target triple = "aarch64-linux-gnu"

define void @adjacent(ptr %p, ptr %q, <2 x i64> %a, <2 x i64> %b) {
  %low = shufflevector <2 x i64> %a, <2 x i64> %b, <2 x i32> <i32 0, i32 2>
  %high = shufflevector <2 x i64> %a, <2 x i64> %b, <2 x i32> <i32 1, i32 3>
  %next = getelementptr i8, ptr %p, i64 16
  store <2 x i64> %low, ptr %p
  store <2 x i64> %high, ptr %next
  ret void
}

define void @observed(ptr %p, ptr %q, <2 x i64> %a, <2 x i64> %b) {
  %low = shufflevector <2 x i64> %a, <2 x i64> %b, <2 x i32> <i32 0, i32 2>
  %high = shufflevector <2 x i64> %a, <2 x i64> %b, <2 x i32> <i32 1, i32 3>
  %next = getelementptr i8, ptr %p, i64 16
  store <2 x i64> %low, ptr %p
  %seen = load i8, ptr %q
  store <2 x i64> %high, ptr %next
  ret void
}
