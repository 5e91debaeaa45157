; The barrier stays the entry of its loop. A block without a name lends its number.
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)

define void @f(i32 %n) {
  br label %1
1:
  %i = phi i32 [ 0, %0 ], [ %next, %1 ]
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %1, label %2
2:
  ret void
}
