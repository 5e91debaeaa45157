; passes: default<O1>
define internal void @add(ptr %sum, i32 %x) {
  %old = load i32, ptr %sum
  %new = add nsw i32 %old, %x
  store i32 %new, ptr %sum
  ret void
}

define i32 @f(ptr %array, ptr %count) {
entry:
  %state = alloca { i64, i64 }
  %index = getelementptr { i64, i64 }, ptr %state, i64 0, i32 1
  call void @llvm.memset.p0.i64(ptr %state, i8 0, i64 16, i1 false)
  br label %test
test:
  %i = load i64, ptr %index
  %n = load i64, ptr %count
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %exit
body:
  %element = getelementptr i32, ptr %array, i64 %i
  %x = load i32, ptr %element
  call void @add(ptr %state, i32 %x)
  %next = add nsw i64 %i, 1
  store i64 %next, ptr %index
  br label %test
exit:
  %r = load i32, ptr %state
  ret i32 %r
}

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
