; `a[i * n + j]`: the inner loop gets a pointer, whose start the outer loop reduces in turn.
target triple = "x86_64-linux-gnu"
define void @f(ptr noundef %a, i32 noundef %n) {
entry:
  br label %rows
rows:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  br label %columns
columns:
  %j = phi i32 [ 0, %rows ], [ %j.next, %columns ]
  %row = mul nsw i32 %i, %n
  %index = add nsw i32 %row, %j
  %at = getelementptr inbounds i16, ptr %a, i32 %index
  store i16 0, ptr %at
  %j.next = add nsw i32 %j, 1
  %more = icmp slt i32 %j.next, 8
  br i1 %more, label %columns, label %latch
latch:
  %i.next = add nsw i32 %i, 1
  %again = icmp slt i32 %i.next, %n
  br i1 %again, label %rows, label %exit
exit:
  ret void
}
