define i32 @f(i1 %c, i32 %x, ptr %unknown) {
  %a = alloca i32
  %b = alloca i32
  %stays = alloca i32
  store i32 %x, ptr %a
  store i32 2, ptr %b
  %either = select i1 %c, ptr %a, ptr %b
  %v = load i32, ptr %either
  %risky = select i1 %c, ptr %stays, ptr %unknown
  store i32 %v, ptr %stays
  %w = load i32, ptr %risky
  ret i32 %w
}
