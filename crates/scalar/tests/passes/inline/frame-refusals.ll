; Each call stays, for another reason.
declare void @other()
declare void @single() noduplicate
declare i32 @personality(...)
declare ptr @llvm.frameaddress.p0(i32)

define void @plain() { ret void }
define void @handles() personality ptr @personality { ret void }
define void @collected() gc "shadow-stack" { ret void }
define void @prologue() prologue i8 144 { ret void }
define void @coroutine() presplitcoroutine { ret void }
define void @twice() returns_twice { ret void }
define void @in_frame(ptr inalloca(i32) %p) { ret void }
define void @null_is_valid() null_pointer_is_valid { ret void }
define void @flushes() "denormal-fp-math"="preserve-sign" { ret void }
define void @labels() {
  indirectbr ptr blockaddress(@labels, %next), [label %next]
next:
  ret void
}
define void @error_slot() {
  %slot = alloca swifterror ptr
  ret void
}
define void @looks() {
  call ptr @llvm.frameaddress.p0(i32 0)
  ret void
}
define void @tail() {
  musttail call void @other()
  ret void
}
define void @unique() {
  call void @single()
  ret void
}

define void @f() personality ptr @personality {
  %argument = alloca inalloca i32
  call void @handles()
  call void @collected()
  call void @prologue()
  call void @coroutine()
  call void @twice()
  call void @in_frame(ptr inalloca(i32) %argument)
  call void @null_is_valid()
  call void @flushes()
  call void @labels()
  call void @error_slot()
  call void @looks()
  call void @tail()
  call void @unique()
  call void @plain() [ "deopt"() ]
  invoke void @plain() to label %done unwind label %pad
pad:
  landingpad i32 cleanup
  ret void
done:
  musttail call void @plain()
  ret void
}
