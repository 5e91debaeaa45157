; Each entry gets its own start value. The one from %late is computed there.
define void @f(ptr %p, i1 %c, i32 noundef %m) {
entry:
  br i1 %c, label %a, label %late
late:
  %loaded = load i32, ptr %p
  br label %b
a:
  %i = phi i32 [ 2, %entry ], [ %down, %b ]
  %up = add i32 %i, 3
  br label %b
b:
  %j = phi i32 [ %loaded, %late ], [ %up, %a ]
  %k = mul i32 %j, %m
  store volatile i32 %k, ptr %p
  %down = sub i32 %j, 1
  %more = load volatile i1, ptr %p
  br i1 %more, label %a, label %exit
exit:
  ret void
}
