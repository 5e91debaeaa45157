; Assembly is not run.
module asm "nop"
@v = global i32 1
define i32 @f(i32 %x) {
  ret i32 %x
}
