@counter = global i32 0

define i32 @get(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

define void @publish(ptr %read, ptr %written, ptr %kept) {
  %v = call i32 @get(ptr %read)
  store i32 %v, ptr @counter
  store ptr %kept, ptr %written
  ret void
}

define void @recursive() {
  call void @recursive()
  ret void
}

define void @release(ptr %p) {
  store atomic i32 0, ptr %p release, align 4
  ret void
}

define linkonce_odr void @replaceable() {
  ret void
}
