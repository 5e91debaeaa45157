; %j is set before each run of the inner loop, so only that loop needs a phi for it.
define void @f() {
entry:
  %j = alloca i32
  br label %outer
outer:
  store i32 0, ptr %j
  br label %inner
inner:
  %old = load i32, ptr %j
  %new = add i32 %old, 1
  store i32 %new, ptr %j
  %more = icmp ult i32 %new, 9
  br i1 %more, label %inner, label %outer
}
