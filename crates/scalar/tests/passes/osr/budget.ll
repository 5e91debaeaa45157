; Three addresses would take three variables, and the products two. Only one product can go.
; passes: osr<max-ivs=1>
target triple = "i686-linux-gnu"
define void @f(ptr noundef %p, i32 noundef %n, ptr noundef %q) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %k = mul i32 %i, 3
  %a = getelementptr i8, ptr %p, i32 %k
  %b = getelementptr i8, ptr %q, i32 %k
  %l = mul i32 %i, 5
  %c = getelementptr i8, ptr %p, i32 %l
  store i8 0, ptr %a
  store i8 0, ptr %b
  store i8 0, ptr %c
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
