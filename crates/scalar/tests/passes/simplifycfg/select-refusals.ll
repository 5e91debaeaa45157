; A division, a load, a convergent call and a predictable branch.
define i32 @f(i1 %a, i1 %b, i1 %c, i1 %d, i32 %x, ptr %p) {
entry:
  br i1 %a, label %divide, label %second
divide:
  %quotient = sdiv i32 %x, -1
  br label %second
second:
  %v = phi i32 [ %quotient, %divide ], [ 0, %entry ]
  br i1 %b, label %read, label %third
read:
  %loaded = load i32, ptr %p
  br label %third
third:
  %w = phi i32 [ %loaded, %read ], [ %v, %second ]
  br i1 %c, label %vote, label %fourth
vote:
  %voted = call i32 @vote(i32 %w)
  br label %fourth
fourth:
  %y = phi i32 [ %voted, %vote ], [ %w, %third ]
  br i1 %d, label %rare, label %exit, !prof !0
rare:
  br label %exit
exit:
  %z = phi i32 [ 1, %rare ], [ %y, %fourth ]
  ret i32 %z
}
declare i32 @vote(i32) convergent speculatable memory(none) nounwind willreturn
!0 = !{!"branch_weights", i32 1, i32 2000}
