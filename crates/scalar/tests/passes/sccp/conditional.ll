; %x is 1 only because %change never runs, and %change never runs only because %x is 1.
define i32 @f() {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %next, %latch ]
  %differs = icmp ne i32 %x, 1
  br i1 %differs, label %change, label %latch
change:
  br label %latch
latch:
  %next = phi i32 [ 2, %change ], [ %x, %loop ]
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %next
}
declare i1 @more()
