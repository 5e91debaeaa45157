; passes: loop-unroll,instsimplify,simplifycfg
define i32 @f(i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %new, %loop ]
  %part = lshr i32 %x, %i
  %new = add i32 %sum, %part
  %next = shl i32 %i, 1
  %more = icmp ult i32 %next, 8
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %new
}
