; Promoting %p frees %s. Both have the byte-array types and the markers that rustc gives them.
define i64 @f(i64 %x) {
  %s = alloca [8 x i8], align 8
  %p = alloca [8 x i8], align 8
  call void @llvm.lifetime.start.p0(ptr %s)
  store ptr %s, ptr %p
  %address = load ptr, ptr %p
  store i64 %x, ptr %address
  %v = load i64, ptr %s
  call void @llvm.lifetime.end.p0(ptr %s)
  ret i64 %v
}
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
