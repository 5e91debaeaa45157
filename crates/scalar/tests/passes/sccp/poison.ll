; Broken promises give poison, and a branch on that can't be reached.
define i8 @f(ptr %out) {
entry:
  %wrapped = add i8 127, 1
  store i8 %wrapped, ptr %out
  %overflow = add nsw i8 127, 1
  %c = icmp eq i8 %overflow, 0
  br i1 %c, label %exit, label %exit
exit:
  ret i8 0
}
