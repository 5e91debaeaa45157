; The shared memory is reached through a pointer in memory, and the function through another.
; size: 32
; out: 496 31 0 0
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%struct.View = type { [2 x ptr] }

@table = addrspace(1) externally_initialized global [2 x ptr] [ptr @_Z4nextP4Viewii, ptr @_Z3sumP4Viewii], align 8
@_ZZ1kE4tile = internal addrspace(3) global [32 x i32] undef, align 4

define i32 @_Z3sumP4Viewii(ptr %view, i32 %which, i32 %me) {
entry:
  %idxprom = sext i32 %which to i64
  %arrayidx = getelementptr inbounds ptr, ptr %view, i64 %idxprom
  %0 = load ptr, ptr %arrayidx, align 8
  %idxprom3 = sext i32 %me to i64
  %arrayidx4 = getelementptr inbounds i32, ptr %0, i64 %idxprom3
  br label %for.body

for.cond.cleanup:
  %1 = load volatile i32, ptr %0, align 4
  ret i32 %1

for.body:
  %by.014 = phi i32 [ 16, %entry ], [ %div, %for.inc ]
  %cmp = icmp slt i32 %me, %by.014
  br i1 %cmp, label %if.then, label %for.inc

if.then:
  %add = add nsw i32 %by.014, %me
  %idxprom1 = sext i32 %add to i64
  %arrayidx2 = getelementptr inbounds i32, ptr %0, i64 %idxprom1
  %2 = load volatile i32, ptr %arrayidx2, align 4
  %3 = load volatile i32, ptr %arrayidx4, align 4
  %add5 = add nsw i32 %3, %2
  store volatile i32 %add5, ptr %arrayidx4, align 4
  br label %for.inc

for.inc:
  %div = sdiv i32 %by.014, 2
  %by.014.off = add nsw i32 %by.014, 1
  %tobool.not = icmp ult i32 %by.014.off, 3
  br i1 %tobool.not, label %for.cond.cleanup, label %for.body
}

declare void @llvm.lifetime.start.p0(ptr)

declare void @llvm.lifetime.end.p0(ptr)

define i32 @_Z4nextP4Viewii(ptr %view, i32 %which, i32 %me) {
entry:
  %idxprom = sext i32 %which to i64
  %arrayidx = getelementptr inbounds ptr, ptr %view, i64 %idxprom
  %0 = load ptr, ptr %arrayidx, align 8
  %add = add nsw i32 %me, 31
  %rem = srem i32 %add, 32
  %idxprom1 = sext i32 %rem to i64
  %arrayidx2 = getelementptr inbounds i32, ptr %0, i64 %idxprom1
  %1 = load volatile i32, ptr %arrayidx2, align 4
  ret i32 %1
}

define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %view = alloca %struct.View, align 8
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  call void @llvm.lifetime.start.p0(ptr nonnull %view)
  store ptr %in, ptr %view, align 8
  %arrayinit.element = getelementptr inbounds nuw i8, ptr %view, i64 8
  store ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4tile to ptr), ptr %arrayinit.element, align 8
  %idxprom = zext nneg i32 %0 to i64
  %arrayidx = getelementptr inbounds nuw i32, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4tile to ptr), i64 %idxprom
  store i32 %0, ptr %arrayidx, align 4
  %1 = load i32, ptr %in, align 4
  %2 = sext i32 %1 to i64
  %3 = getelementptr ptr, ptr addrspacecast (ptr addrspace(1) @table to ptr), i64 %2
  %arrayidx3 = getelementptr i8, ptr %3, i64 -8
  %4 = load ptr, ptr %arrayidx3, align 8
  %arrayidx4 = getelementptr inbounds nuw i8, ptr %in, i64 4
  %5 = load i32, ptr %arrayidx4, align 4
  %call5 = call i32 %4(ptr nonnull %view, i32 %5, i32 %0)
  %6 = load i32, ptr %in, align 4
  %idxprom7 = sext i32 %6 to i64
  %arrayidx8 = getelementptr inbounds ptr, ptr addrspacecast (ptr addrspace(1) @table to ptr), i64 %idxprom7
  %7 = load ptr, ptr %arrayidx8, align 8
  %8 = load i32, ptr %arrayidx4, align 4
  %call10 = call i32 %7(ptr nonnull %view, i32 %8, i32 %0)
  switch i32 %0, label %if.end15 [
    i32 0, label %if.then
    i32 31, label %if.then13
  ]

if.then:
  %arrayidx11 = getelementptr inbounds nuw i8, ptr %out, i64 4
  store i32 %call5, ptr %arrayidx11, align 4
  br label %if.end15

if.then13:
  store i32 %call10, ptr %out, align 4
  br label %if.end15

if.end15:
  call void @llvm.lifetime.end.p0(ptr nonnull %view)
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
