define void @f(i32 %x, i32 %y, i8 %b) {
  %a1 = sub nsw i32 %x, 1
  %a2 = add nsw i32 3, %a1
  %c1 = add nsw i32 %x, 2147483647
  %c2 = add nsw i32 %c1, 1
  %d1 = add i32 %x, %y
  %d2 = sub i32 %d1, %y
  %e1 = zext i8 %b to i32
  %e2 = and i32 %e1, 255
  %e3 = sdiv i32 %e2, 4
  %f1 = shl i32 %x, 8
  %f2 = lshr i32 %f1, 8
  %stays = sdiv i32 %x, 4
  call void (...) @use(i32 %a2, i32 %c2, i32 %d2, i32 %e3, i32 %f2, i32 %stays)
  ret void
}

declare void @use(...)
