; passes: gvn,dse
define void @f(ptr noalias %out, ptr %in, ptr %may.overlap) {
  %t = alloca [32 x i8]
  %u = alloca [32 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr align 8 %in, i64 32, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %t, i64 32, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %u, ptr %in, i64 32, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %may.overlap, ptr %u, i64 32, i1 false)
  ret void
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
