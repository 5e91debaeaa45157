; What `loop-rotate` makes of `i + 1 < n`.
define void @f(ptr %p, i32 %n) {
entry:
  %any = icmp sgt i32 %n, 1
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %last = phi i32 [ 0, %entry ], [ %i, %loop ]
  store i32 %last, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
