define void @f(ptr noalias %out, ptr %in, ptr %maybe, i32 %x, i32 %y, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %limit = load i32, ptr %in
  br i1 %c, label %then, label %latch
then:
  %product = mul i32 %x, %limit
  %quotient = udiv i32 %product, %y
  %guarded = load i32, ptr %maybe
  %sum = add i32 %quotient, %guarded
  %element = getelementptr i32, ptr %out, i32 %i
  store i32 %sum, ptr %element
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %limit
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
