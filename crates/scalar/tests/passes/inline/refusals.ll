; passes: inline<recursion=keep>
declare i32 @setjmp(ptr) returns_twice

define void @recursive() {
  call void @recursive()
  ret void
}
define weak void @replaceable() { ret void }
define void @kept() noinline { ret void }
define void @variadic(...) { ret void }
define void @vector() "target-features"="+avx2" { ret void }
define void @strict() strictfp { ret void }
define void @jumps() {
  call i32 @setjmp(ptr null)
  ret void
}
define void @grows(i32 %n) {
  %slot = alloca i8, i32 %n
  ret void
}

define void @f() {
  call void @replaceable()
  call void @kept()
  call void (...) @variadic(i32 1)
  call void @vector()
  call void @strict()
  call void @jumps()
  call void @grows(i32 1)
  ret void
}
