; The branch in %body is only found live after the earlier one in %head, through the phi %flag.
define void @f(i1 %c, ptr %p) {
entry:
  br label %head
head:
  %flag = phi i1 [ false, %entry ], [ %next, %latch ]
  br i1 %flag, label %write, label %body
write:
  store volatile i32 0, ptr %p
  br label %body
body:
  br i1 %c, label %set, label %latch
set:
  br label %latch
latch:
  %next = phi i1 [ true, %set ], [ false, %body ]
  br label %head
}
