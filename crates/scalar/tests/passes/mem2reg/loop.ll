; %i needs a phi at the header. %t is written before each read, so it needs none.
define i32 @f(i32 %n) {
entry:
  %i = alloca i32
  %t = alloca i32
  store i32 0, ptr %i
  br label %head
head:
  %old = load i32, ptr %i
  store i32 %old, ptr %t
  %more = icmp slt i32 %old, %n
  br i1 %more, label %body, label %exit
body:
  %copy = load i32, ptr %t
  %new = add i32 %copy, 1
  store i32 %new, ptr %i
  br label %head
exit:
  %last = load i32, ptr %i
  ret i32 %last
}
