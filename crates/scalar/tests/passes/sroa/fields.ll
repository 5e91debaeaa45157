; A struct is passed as one integer, and taken apart. A fill gives each piece a constant.
define i64 @f(i64 %pair, i32 %x) {
  %s = alloca { i32, i32 }
  %t = alloca [100 x float]
  store i64 %pair, ptr %s
  %second = getelementptr { i32, i32 }, ptr %s, i64 0, i32 1
  store i32 %x, ptr %second
  call void @llvm.memset.p0.i64(ptr %t, i8 0, i64 400, i1 false)
  %third = getelementptr float, ptr %t, i64 2
  %zero = load float, ptr %third
  call void (...) @use(float %zero)
  %r = load i64, ptr %s
  ret i64 %r
}

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @use(...)
