declare i32 @__CxxFrameHandler3(...)

declare void @llvm.described(metadata, metadata, metadata)

define void @f(i32 %x) personality ptr @__CxxFrameHandler3 {
  call void @llvm.described(metadata i32 %x, metadata !"text", metadata !0)
  invoke void @f(i32 0)
          to label %done unwind label %dispatch

dispatch:
  %choice = catchswitch within none [label %handler] unwind label %cleanup

handler:
  %catch = catchpad within %choice [ptr null, i32 64, ptr null]
  call void @f(i32 1) [ "funclet"(token %catch) ]
  catchret from %catch to label %done

cleanup:
  %pad = cleanuppad within none []
  cleanupret from %pad unwind to caller

done:
  ret void
}

!0 = !{}
