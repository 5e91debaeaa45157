; One branch decides a phi, one a store, and one whether the function ever returns.
define i32 @f(i1 %a, i1 %b, i1 %c, ptr %p) {
entry:
  br i1 %a, label %empty, label %join
empty:
  br label %join
join:
  %v = phi i32 [ 0, %entry ], [ 1, %empty ]
  br i1 %b, label %write, label %last
write:
  store i32 0, ptr %p
  br label %last
last:
  br i1 %c, label %forever, label %exit
forever:
  br label %forever
exit:
  ret i32 %v
}
