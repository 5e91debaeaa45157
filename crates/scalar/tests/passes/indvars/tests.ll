; An inclusive bound, and a counter that goes down.
define void @inclusive(ptr %p, i32 %n) {
entry:
  %any = icmp sgt i32 %n, -1
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp sle i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @down(ptr %p, i32 %n, i32 %top) {
entry:
  %any = icmp sgt i32 %top, %n
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i32 [ %top, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %next = add nsw i32 %i, -1
  %more = icmp sgt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
