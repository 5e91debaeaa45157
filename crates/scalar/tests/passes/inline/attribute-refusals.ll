; Each call stays.
declare void @outside()

define internal void @sanitizer.callee() sanitize_address {
  call void @outside()
  ret void
}
define void @sanitizer() {
  call void @sanitizer.callee()
  ret void
}

define internal void @protector.callee() {
  call void @outside()
  ret void
}
define void @protector() sspstrong {
  call void @protector.callee()
  ret void
}

define internal void @builtins.callee() "no-builtins" {
  call void @outside()
  ret void
}
define void @builtins() {
  call void @builtins.callee()
  ret void
}

define internal void @streaming.callee() "aarch64_pstate_sm_enabled" {
  call void @outside()
  ret void
}
define void @streaming() {
  call void @streaming.callee()
  ret void
}

define internal void @new_state.callee() "aarch64_new_za" {
  call void @outside()
  ret void
}
define void @new_state() "aarch64_new_za" {
  call void @new_state.callee()
  ret void
}

define internal void @unknown.callee() "some-key"="2" {
  call void @outside()
  ret void
}
define void @unknown() "some-key"="1" {
  call void @unknown.callee()
  ret void
}

define internal void @unknown_on_call.callee() {
  call void @outside()
  ret void
}
define void @unknown_on_call() {
  call void @unknown_on_call.callee() "some-key"
  ret void
}

define internal void @section.callee() section ".ramfunc" {
  call void @outside()
  ret void
}
define void @section() {
  call void @section.callee()
  ret void
}

define internal void @collector.callee() {
  call void @outside()
  ret void
}
define void @collector() gc "statepoint-example" {
  call void @collector.callee()
  ret void
}

define internal void @coroutine.callee() {
  call void @outside()
  ret void
}
define void @coroutine() presplitcoroutine {
  call void @coroutine.callee()
  ret void
}

declare void @takes(<16 x float>)
define internal void @splits() "min-legal-vector-width"="256" {
  call void @takes(<16 x float> zeroinitializer)
  ret void
}
define void @wider_caller() "min-legal-vector-width"="512" {
  call void @splits()
  ret void
}
define internal void @wide() "min-legal-vector-width"="512" {
  ret void
}
define void @wider_callee({ <16 x float> } %split) "min-legal-vector-width"="256" {
  call void @wide()
  ret void
}

define internal void @describes_frame() {
  call void @outside() [ "deopt"(i32 1) ]
  ret void
}
define internal void @reads_register() {
  %sp = call i64 @llvm.read_register.i64(metadata !0)
  ret void
}
define void @frames() {
  call void @describes_frame()
  call void @reads_register()
  ret void
}
!0 = !{!"rsp"}
