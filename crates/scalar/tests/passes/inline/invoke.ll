; passes: inline<threshold=225>
define i32 @f() personality ptr @personality {
entry:
  invoke void @g() to label %done unwind label %pad
pad:
  %from = phi i32 [ 1, %entry ]
  %caught = landingpad { ptr, i32 } catch ptr @outer
  ret i32 %from
done:
  ret i32 0
}

define void @g() personality ptr @personality {
  call void (...) @use(i32 1)
  invoke void (...) @use(i32 2) to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call void (...) @use(i32 3) nounwind
  resume { ptr, i32 } %exception
done:
  ret void
}

; This one gains the personality.
define void @plain() {
  call void @g()
  ret void
}

@outer = external constant ptr

declare void @use(...)
declare i32 @personality(...)
