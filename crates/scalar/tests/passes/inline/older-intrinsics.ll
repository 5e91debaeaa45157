; The calls that we add have the signatures that the module declares.
declare void @llvm.lifetime.start.p0(i64 immarg, ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i32, i1)
define internal i32 @first(ptr byval(i32) %p) {
  %slot = alloca i32
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @f(ptr %p) {
entry:
  br label %next
next:
  %r = call i32 @first(ptr byval(i32) %p)
  ret i32 %r
}
