; A histogram without atomics: lanes tag what they write, and repeat until their own tag stays.
; size: 64
; out: 66 63 63 0
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@_ZZ1kE4bins = internal addrspace(3) global [2 x [4 x i32]] undef, align 4

define void @_Z5countPVjj(ptr %bin, i32 %tag) {
entry:
  br label %do.body

do.body:
  %0 = load volatile i32, ptr %bin, align 4
  %and = and i32 %0, 134217727
  %add = add nuw nsw i32 %and, 1
  %or = or i32 %add, %tag
  store volatile i32 %or, ptr %bin, align 4
  %1 = load volatile i32, ptr %bin, align 4
  %cmp.not = icmp eq i32 %1, %or
  br i1 %cmp.not, label %do.end, label %do.body

do.end:
  ret void
}

define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %rem = and i32 %0, 31
  %div26 = lshr i32 %0, 5
  %idxprom = zext nneg i32 %div26 to i64
  %arrayidx = getelementptr inbounds nuw [4 x i32], ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4bins to ptr), i64 %idxprom
  %cmp = icmp samesign ult i32 %rem, 4
  br i1 %cmp, label %if.then, label %if.end

if.then:
  %idxprom2 = zext nneg i32 %rem to i64
  %arrayidx3 = getelementptr inbounds nuw i32, ptr %arrayidx, i64 %idxprom2
  store volatile i32 0, ptr %arrayidx3, align 4
  br label %if.end

if.end:
  %shl = shl nuw i32 %rem, 27
  br label %for.body

for.cond.cleanup:
  br i1 %cmp, label %if.then10, label %if.end16

for.body:
  %turn.027 = phi i32 [ 0, %if.end ], [ %inc, %_Z5countPVjj.exit ]
  %idxprom6 = zext nneg i32 %turn.027 to i64
  %arrayidx7 = getelementptr inbounds nuw i32, ptr %in, i64 %idxprom6
  %1 = load i32, ptr %arrayidx7, align 4
  %mul = mul i32 %1, %0
  %rem8 = urem i32 %mul, 3
  %idx.ext = zext nneg i32 %rem8 to i64
  %add.ptr = getelementptr inbounds nuw i32, ptr %arrayidx, i64 %idx.ext
  br label %do.body.i

do.body.i:
  %2 = load volatile i32, ptr %add.ptr, align 4
  %and.i = and i32 %2, 134217727
  %add.i = add nuw nsw i32 %and.i, 1
  %or.i = or i32 %add.i, %shl
  store volatile i32 %or.i, ptr %add.ptr, align 4
  %3 = load volatile i32, ptr %add.ptr, align 4
  %cmp.not.i = icmp eq i32 %3, %or.i
  br i1 %cmp.not.i, label %_Z5countPVjj.exit, label %do.body.i

_Z5countPVjj.exit:
  %inc = add nuw nsw i32 %turn.027, 1
  %exitcond.not = icmp eq i32 %inc, 3
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body

if.then10:
  %idx.ext11 = zext nneg i32 %rem to i64
  %arrayidx14 = getelementptr inbounds nuw i32, ptr %arrayidx, i64 %idx.ext11
  %add.ptr12 = getelementptr inbounds nuw i32, ptr %out, i64 %idx.ext11
  %4 = load volatile i32, ptr %arrayidx14, align 4
  %and = and i32 %4, 134217727
  %5 = atomicrmw add ptr %add.ptr12, i32 %and monotonic, align 4
  br label %if.end16

if.end16:
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
