; For %n <= 0 nothing used %base or %offset, so they may be poison. The new test needs them frozen.
target triple = "x86_64-linux-gnu"
define void @f(ptr %base, i32 %offset, i32 noundef %n) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %done = icmp sle i32 %n, %i
  br i1 %done, label %exit, label %body
body:
  %index = add nsw i32 %i, %offset
  %at = getelementptr inbounds [3 x i32], ptr %base, i32 %index
  store i32 0, ptr %at
  %next = add nsw i32 %i, 1
  br label %head
exit:
  ret void
}
