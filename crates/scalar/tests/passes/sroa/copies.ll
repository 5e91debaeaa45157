; Typed values are copied as values.
define void @typed(ptr %out, ptr %p, double %d) {
  %a = alloca { ptr, double }
  %b = alloca { ptr, double }
  store ptr %p, ptr %a
  %field = getelementptr i8, ptr %a, i64 8
  store double %d, ptr %field
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %out, ptr %b, i64 16, i1 false)
  ret void
}

; The first field only passes through, and one of its bytes may be poison. The second is replaced.
define i32 @raw(ptr %out, ptr %in) {
  %s = alloca { i32, i32 }
  call void @llvm.memcpy.p0.p0.i64(ptr %s, ptr align 4 %in, i64 8, i1 false)
  %first = load i32, ptr %s
  %field = getelementptr i8, ptr %s, i64 4
  store i32 7, ptr %field
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %s, i64 8, i1 false)
  ret i32 %first
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
