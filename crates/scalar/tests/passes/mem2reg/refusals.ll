; One slot for each reason to leave a slot alone.
define void @f(ptr %out) {
entry:
  %array = alloca i32, i32 2
  %volatile = alloca i32
  %stored = alloca i32
  %passed = alloca i32
  %mixed = alloca i32
  %wider = alloca i32
  %argument = alloca inalloca i32
  store volatile i32 1, ptr %volatile
  store ptr %stored, ptr %out
  call void @f(ptr %passed)
  store i32 1, ptr %mixed
  %float = load float, ptr %mixed
  %wide = load i64, ptr %wider
  br label %later
later:
  %late = alloca i32
  ret void
}
