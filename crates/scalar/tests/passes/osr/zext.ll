; `nuw` proves that the narrow values don't wrap. The loop counts down, and may pass its test no times.
define void @f(ptr noundef %p, i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  %k = mul nuw i32 %i, 5
  %wide = zext i32 %k to i64
  store volatile i64 %wide, ptr %p
  %next = sub nuw i32 %i, 1
  %more = icmp ugt i32 %i, 2
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
