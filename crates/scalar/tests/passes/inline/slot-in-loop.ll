; Each call gets an uninitialised slot, not what the last one left, which may be poison.
declare void @see(i32)

define internal void @callee(i32 %x) {
  %slot = alloca i32
  %old = load i32, ptr %slot
  call void @see(i32 %old)
  store i32 %x, ptr %slot
  ret void
}

define void @f(i32 %x) {
entry:
  br label %loop
loop:
  %again = phi i1 [ true, %entry ], [ false, %loop ]
  call void @callee(i32 %x)
  br i1 %again, label %loop, label %done
done:
  ret void
}
