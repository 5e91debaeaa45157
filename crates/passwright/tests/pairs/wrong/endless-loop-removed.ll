; Without `mustprogress`, not ending is a behaviour.
define void @src(i1 noundef %c) {
e:
  br label %l
l:
  br i1 %c, label %l, label %x
x:
  ret void
}
define void @tgt(i1 noundef %c) {
  ret void
}
