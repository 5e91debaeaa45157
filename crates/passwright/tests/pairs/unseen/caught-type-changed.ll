; Another type of exception is caught.
declare void @f()
declare void @g()
declare i32 @__gxx_personality_v0(...)
@A = external constant ptr
@B = external constant ptr
define void @src() personality ptr @__gxx_personality_v0 {
  invoke void @f() to label %ok unwind label %lp
ok:
  ret void
lp:
  %e = landingpad {ptr, i32} catch ptr @A
  call void @g()
  ret void
}
define void @tgt() personality ptr @__gxx_personality_v0 {
  invoke void @f() to label %ok unwind label %lp
ok:
  ret void
lp:
  %e = landingpad {ptr, i32} catch ptr @B
  call void @g()
  ret void
}
