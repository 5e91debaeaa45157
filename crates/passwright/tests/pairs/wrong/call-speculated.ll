; Without `speculatable`, the callee may have undefined behaviour.
declare i32 @quot(i32, i32) memory(none) nounwind willreturn
define i32 @src(i32 noundef %a, i32 noundef %b) {
e:
  %z = icmp eq i32 %b, 0
  br i1 %z, label %j, label %t
t:
  %q = call i32 @quot(i32 %a, i32 %b)
  br label %j
j:
  %r = phi i32 [0, %e], [%q, %t]
  ret i32 %r
}
define i32 @tgt(i32 noundef %a, i32 noundef %b) {
  %z = icmp eq i32 %b, 0
  %q = call i32 @quot(i32 %a, i32 %b)
  %r = select i1 %z, i32 0, i32 %q
  ret i32 %r
}
