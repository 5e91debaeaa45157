; A marker with a size starts a new lifetime too, so the poison is gone.
declare void @llvm.lifetime.start.p0(i64 immarg, ptr)
define i32 @f() {
  %slot = alloca i32
  store i32 poison, ptr %slot
  call void @llvm.lifetime.start.p0(i64 4, ptr %slot)
  %v = load i32, ptr %slot
  ret i32 %v
}

define i32 @outside_the_frame() presplitcoroutine {
  %slot = alloca i32, !coro.outside.frame !{}
  store i32 1, ptr %slot
  %v = load i32, ptr %slot
  ret i32 %v
}
