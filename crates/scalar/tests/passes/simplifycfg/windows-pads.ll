; With this personality a fault unwinds out of any call.
define void @f() personality ptr @__C_specific_handler {
entry:
  invoke void @g() nounwind to label %done unwind label %cleanup
cleanup:
  %pad = cleanuppad within none []
  call void @g() [ "funclet"(token %pad) ]
  cleanupret from %pad unwind to caller
done:
  ret void
}
declare void @g()
declare i32 @__C_specific_handler(...)
