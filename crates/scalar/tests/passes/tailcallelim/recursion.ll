define i32 @factorial(i32 %n) {
entry:
  %is.zero = icmp eq i32 %n, 0
  br i1 %is.zero, label %done, label %more
more:
  %less = add i32 %n, -1
  %rest = call i32 @factorial(i32 %less)
  %product = mul nsw i32 %n, %rest
  br label %done
done:
  %r = phi i32 [ 1, %entry ], [ %product, %more ]
  ret i32 %r
}

define void @with.slot(ptr %outer) {
  %slot = alloca ptr
  store ptr %outer, ptr %slot
  call void @with.slot(ptr %slot)
  ret void
}

define void @last(i32 %x) {
  call void (...) @use(i32 %x)
  ret void
}

declare void @use(...)
