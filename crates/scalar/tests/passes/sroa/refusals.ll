define void @f(i64 %i, ptr %p) {
  %indexed = alloca [4 x i32]
  %element = getelementptr i32, ptr %indexed, i64 %i
  store i32 0, ptr %element
  %passed = alloca [4 x i32]
  call void (...) @use(ptr %passed)
  %volatile = alloca [4 x i32]
  store volatile i32 0, ptr %volatile
  %small = alloca i16
  store i32 0, ptr %small
  %bit = alloca i8
  store i1 true, ptr %bit
  %byte = load i8, ptr %bit
  %shifted = alloca [4 x i8]
  %next = getelementptr i8, ptr %shifted, i64 1
  call void @llvm.memcpy.p0.p0.i64(ptr %next, ptr %shifted, i64 2, i1 false)
  ret void
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @use(...)
