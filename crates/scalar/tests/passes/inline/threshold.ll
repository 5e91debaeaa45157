; passes: inline<threshold=20>
define i32 @f(i32 %x) {
  %cheap = call i32 @pick(i32 %x, i1 false)
  %costly = call i32 @pick(i32 %x, i1 true)
  call void @called.once()
  call void @recursive()
  ret i32 %cheap
}

define i32 @pick(i32 %x, i1 %slow) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  br i1 %slow, label %then, label %done
then:
  call void (...) @use(i32 0)
  call void (...) @use(i32 1)
  call void (...) @use(i32 2)
  br label %done
done:
  %r = load i32, ptr %slot
  ret i32 %r
}

define internal void @called.once() {
  call void (...) @use(i32 0)
  call void (...) @use(i32 1)
  call void (...) @use(i32 2)
  ret void
}

define void @recursive() {
  call void @recursive()
  ret void
}

declare void @use(...)
