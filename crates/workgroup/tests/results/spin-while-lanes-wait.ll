; While its first lane spins on another warp, the other lanes stay behind it.
; size: 64
; out: 500 0 0 0
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@_ZZ1kE5count = internal addrspace(3) global i32 undef, align 4
@_ZZ1kE4copy = internal addrspace(3) global i32 undef, align 4
@_ZZ1kE5ready = internal addrspace(3) global i32 undef, align 4

define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %cmp = icmp eq i32 %0, 0
  br i1 %cmp, label %if.then, label %if.end

if.then:
  store i32 0, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE5ready to ptr), align 4
  store volatile i32 0, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4copy to ptr), align 4
  %1 = load volatile i32, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4copy to ptr), align 4
  store volatile i32 %1, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE5count to ptr), align 4
  br label %if.end

if.end:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %cmp1 = icmp samesign ult i32 %0, 32
  br i1 %cmp1, label %if.then2, label %for.cond.preheader

for.cond.preheader:
  %2 = load i32, ptr %in, align 4
  br label %for.body

if.then2:
  br i1 %cmp, label %while.cond, label %if.end6

while.cond:
  %3 = atomicrmw or ptr addrspacecast (ptr addrspace(3) @_ZZ1kE5ready to ptr), i32 0 monotonic, align 4
  %tobool.not = icmp eq i32 %3, 0
  br i1 %tobool.not, label %while.cond, label %while.end

while.end:
  %4 = load volatile i32, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE5count to ptr), align 4
  store volatile i32 %4, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4copy to ptr), align 4
  br label %if.end6

if.end6:
  %5 = load volatile i32, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4copy to ptr), align 4
  %cmp7 = icmp eq i32 %0, 31
  br i1 %cmp7, label %if.then8, label %if.end13

if.then8:
  store i32 %5, ptr %out, align 4
  br label %if.end13

for.cond.cleanup:
  %6 = atomicrmw xchg ptr addrspacecast (ptr addrspace(3) @_ZZ1kE5ready to ptr), i32 1 monotonic, align 4
  br label %if.end13

for.body:
  %turn.018 = phi i32 [ 0, %for.cond.preheader ], [ %inc, %for.body ]
  %7 = load volatile i32, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE5count to ptr), align 4
  %add = add nsw i32 %2, %7
  store volatile i32 %add, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE5count to ptr), align 4
  %inc = add nuw nsw i32 %turn.018, 1
  %exitcond.not = icmp eq i32 %inc, 500
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body

if.end13:
  ret void
}

declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
