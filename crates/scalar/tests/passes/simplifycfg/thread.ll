; As clang compiles `a && more()`. In @kept the phi is needed later, so no edge may skip it.
define i32 @threaded(i1 %a) {
entry:
  br i1 %a, label %right, label %test
right:
  %b = call i1 @more()
  br label %test
test:
  %both = phi i1 [ false, %entry ], [ %b, %right ]
  br i1 %both, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
define i1 @kept(i1 %a) {
entry:
  br i1 %a, label %right, label %test
right:
  %b = call i1 @more()
  br label %test
test:
  %both = phi i1 [ false, %entry ], [ %b, %right ]
  br i1 %both, label %yes, label %no
yes:
  ret i1 true
no:
  ret i1 %both
}
declare i1 @more()
