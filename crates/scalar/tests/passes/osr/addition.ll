; An addition alone is only worth a variable because the old one then dies.
define void @f(ptr noundef %p, i32 noundef %n, i32 %base) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %k = sub i32 %base, %i
  store volatile i32 %k, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
