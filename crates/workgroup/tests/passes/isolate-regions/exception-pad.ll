declare void @g()
declare i32 @personality(...)

define void @f(i1 %c) personality ptr @personality {
entry:
  br label %first
first:
  invoke void @g() to label %second unwind label %pad
second:
  invoke void @g() to label %first unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}
