; On a GPU the test changes, and the variable stays narrow.
target triple = "nvptx64-nvidia-cuda"

define void @signed(ptr %p, i32 %n, i32 %row) {
entry:
  %any = icmp sgt i32 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = add nsw i32 %i, %row
  %x = sext i32 %sum to i64
  %at = getelementptr i32, ptr %p, i64 %x
  store i32 %i, ptr %at
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
