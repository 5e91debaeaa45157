; The textbook reduction, whose last warp is unrolled in a function of its own.
; size: 256
; out: 32640 0 0 0
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@tile = external addrspace(3) global [0 x i32], align 4

define void @_Z9last_warpPVii(ptr %v, i32 %me) {
entry:
  %0 = sext i32 %me to i64
  %1 = getelementptr i32, ptr %v, i64 %0
  %arrayidx = getelementptr i8, ptr %1, i64 128
  %2 = load volatile i32, ptr %arrayidx, align 4
  %3 = load volatile i32, ptr %1, align 4
  %add3 = add nsw i32 %3, %2
  store volatile i32 %add3, ptr %1, align 4
  %arrayidx6 = getelementptr i8, ptr %1, i64 64
  %4 = load volatile i32, ptr %arrayidx6, align 4
  %5 = load volatile i32, ptr %1, align 4
  %add9 = add nsw i32 %5, %4
  store volatile i32 %add9, ptr %1, align 4
  %arrayidx12 = getelementptr i8, ptr %1, i64 32
  %6 = load volatile i32, ptr %arrayidx12, align 4
  %7 = load volatile i32, ptr %1, align 4
  %add15 = add nsw i32 %7, %6
  store volatile i32 %add15, ptr %1, align 4
  %arrayidx18 = getelementptr i8, ptr %1, i64 16
  %8 = load volatile i32, ptr %arrayidx18, align 4
  %9 = load volatile i32, ptr %1, align 4
  %add21 = add nsw i32 %9, %8
  store volatile i32 %add21, ptr %1, align 4
  %arrayidx24 = getelementptr i8, ptr %1, i64 8
  %10 = load volatile i32, ptr %arrayidx24, align 4
  %11 = load volatile i32, ptr %1, align 4
  %add27 = add nsw i32 %11, %10
  store volatile i32 %add27, ptr %1, align 4
  %arrayidx30 = getelementptr i8, ptr %1, i64 4
  %12 = load volatile i32, ptr %arrayidx30, align 4
  %13 = load volatile i32, ptr %1, align 4
  %add33 = add nsw i32 %13, %12
  store volatile i32 %add33, ptr %1, align 4
  ret void
}

define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %idxprom = zext nneg i32 %0 to i64
  %arrayidx = getelementptr inbounds nuw i32, ptr %in, i64 %idxprom
  %1 = load i32, ptr %arrayidx, align 4
  %mul = mul nsw i32 %1, %0
  %arrayidx2 = getelementptr inbounds nuw i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %idxprom
  store i32 %mul, ptr %arrayidx2, align 4
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %2 = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %cmp32 = icmp samesign ugt i32 %2, 65
  br i1 %cmp32, label %for.body, label %for.cond.cleanup

for.cond.cleanup:
  %cmp11 = icmp samesign ult i32 %0, 32
  br i1 %cmp11, label %if.then12, label %if.end13

for.body:
  %step.033.in = phi i32 [ %step.033, %if.end ], [ %2, %entry ]
  %step.033 = lshr i32 %step.033.in, 1
  %cmp4 = icmp samesign ult i32 %0, %step.033
  br i1 %cmp4, label %if.then, label %if.end

if.then:
  %add = add nuw nsw i32 %step.033, %0
  %idxprom5 = zext nneg i32 %add to i64
  %arrayidx6 = getelementptr inbounds nuw i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %idxprom5
  %3 = load i32, ptr %arrayidx6, align 4
  %4 = load i32, ptr %arrayidx2, align 4
  %add9 = add nsw i32 %4, %3
  store i32 %add9, ptr %arrayidx2, align 4
  br label %if.end

if.end:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %cmp = icmp samesign ugt i32 %step.033.in, 131
  br i1 %cmp, label %for.body, label %for.cond.cleanup

if.then12:
  call void @_Z9last_warpPVii(ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 %0)
  br label %if.end13

if.end13:
  %cmp14 = icmp eq i32 %0, 0
  br i1 %cmp14, label %if.then15, label %if.end17

if.then15:
  %5 = load i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), align 4
  store i32 %5, ptr %out, align 4
  br label %if.end17

if.end17:
  ret void
}

declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
