define i8 @src(i8 %x) {
  %half = sdiv i8 %x, 2
  ret i8 %half
}

define i8 @tgt(i8 %x) {
  %half = ashr i8 %x, 1
  ret i8 %half
}
