; A frozen poison can be outside the interval of its operand, and a frozen undef is one value.
define i1 @f(i8 %x, ptr %out) {
  %wide = zext i8 %x to i32
  %frozen = freeze i32 %wide
  %small = icmp ult i32 %frozen, 256
  %any = freeze i32 undef
  store i32 %any, ptr %out
  ret i1 %small
}
