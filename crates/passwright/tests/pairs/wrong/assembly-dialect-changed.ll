; The dialect decides which operand is written.
define i32 @src(i32 %a, i32 %b) {
  %r = call i32 asm "sub $0, $2", "=r,0,r"(i32 %a, i32 %b)
  ret i32 %r
}
define i32 @tgt(i32 %a, i32 %b) {
  %r = call i32 asm inteldialect "sub $0, $2", "=r,0,r"(i32 %a, i32 %b)
  ret i32 %r
}
