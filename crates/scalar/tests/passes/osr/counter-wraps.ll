; For %n = 255 the counter steps over its bound and the loop never ends.
define void @f(ptr noundef %p, i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %k = mul i8 %i, 3
  store volatile i8 %k, ptr %p
  %next = add i8 %i, 2
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
