; The repeated 1 is hidden by the first. The test of 4 stays out, as the phi tells it from that of 2.
define i32 @f(i32 %x) {
entry:
  %is1 = icmp eq i32 %x, 1
  br i1 %is1, label %one, label %b
b:
  %not2 = icmp ne i32 %x, 2
  br i1 %not2, label %c, label %join
c:
  switch i32 %x, label %d [ i32 1, label %hidden  i32 3, label %one ]
d:
  %is4 = icmp eq i32 %x, 4
  br i1 %is4, label %join, label %other
one:
  ret i32 1
hidden:
  ret i32 -1
other:
  ret i32 0
join:
  %v = phi i32 [ 2, %b ], [ 4, %d ]
  ret i32 %v
}
