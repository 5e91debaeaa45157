define void @read(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %v = load i32, ptr %q
  store i32 %v, ptr %p
  ret void
}

define void @thrown(ptr %p) {
  store i32 2, ptr %p
  call void @may.throw()
  store i32 3, ptr %p
  ret void
}

define void @part(ptr %p) {
  store i32 3, ptr %p
  store i16 4, ptr %p
  ret void
}

declare void @may.throw() memory(none)
