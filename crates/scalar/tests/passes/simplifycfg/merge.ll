; A known branch, a block that becomes unreachable, and a chain that merges.
define i32 @f(i32 %x) {
entry:
  br i1 true, label %a, label %cut.off
cut.off:
  %again = call i1 @more()
  br i1 %again, label %cut.off, label %b
a:
  br label %b
b:
  %v = phi i32 [ %x, %a ], [ 0, %cut.off ]
  ret i32 %v
}
declare i1 @more()
