define void @nested(ptr %p, i1 %c) {
  br label %outer
outer:
  %slot = alloca i32
  br i1 %c, label %"in\22<ner>", label %latch
"in\22<ner>":
  store i32 1, ptr %p
  %v = load i32, ptr %slot
  br i1 %c, label %"in\22<ner>", label %latch
latch:
  store i32 2, ptr %p
  br i1 %c, label %outer, label %done
done:
  ret void
dead:
  br label %latch
}

define void @_Z7tangledb(i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  br label %right
right:
  br i1 %c, label %left, label %forever
forever:
  br label %forever
}
