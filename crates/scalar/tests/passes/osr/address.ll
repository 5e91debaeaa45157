; Multiplication, extension and address become one pointer, without `inbounds`, which takes the test.
target triple = "x86_64-linux-gnu"
define void @f(ptr noundef %p, i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %k = mul nsw i32 %i, 3
  %wide = sext i32 %k to i64
  %at = getelementptr inbounds i32, ptr %p, i64 %wide
  store i32 0, ptr %at
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
