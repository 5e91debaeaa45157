; Threads take turns from the last to the first, and then a lock around a volatile counter.
; size: 40
; out: 0 40 0 0
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@_ZZ1kE4turn = internal addrspace(3) global i32 undef, align 4
@_ZZ1kE7counter = internal addrspace(3) global i32 undef, align 4
@_ZZ1kE4lock = internal addrspace(3) global i32 undef, align 4

define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %cmp = icmp eq i32 %0, 0
  br i1 %cmp, label %if.then, label %if.end

if.then:
  %1 = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %sub = add nsw i32 %1, -1
  store volatile i32 %sub, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4turn to ptr), align 4
  store i32 0, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4lock to ptr), align 4
  store volatile i32 0, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE7counter to ptr), align 4
  br label %if.end

if.end:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %while.cond

while.cond:
  %2 = load volatile i32, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4turn to ptr), align 4
  %cmp2.not = icmp eq i32 %2, %0
  br i1 %cmp2.not, label %while.end, label %while.cond

while.end:
  store i32 %0, ptr %out, align 4
  call void @llvm.nvvm.membar.cta()
  %sub3 = add nsw i32 %0, -1
  store volatile i32 %sub3, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4turn to ptr), align 4
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %while.cond4

while.cond4:
  %3 = cmpxchg ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4lock to ptr), i32 0, i32 1 monotonic monotonic, align 4
  %cmp6.not = extractvalue { i32, i1 } %3, 1
  br i1 %cmp6.not, label %while.end8, label %while.cond4

while.end8:
  %4 = load volatile i32, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE7counter to ptr), align 4
  %add = add nsw i32 %4, 1
  store volatile i32 %add, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE7counter to ptr), align 4
  %5 = atomicrmw xchg ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4lock to ptr), i32 0 monotonic, align 4
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %6 = load volatile i32, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE7counter to ptr), align 4
  %arrayidx10 = getelementptr inbounds nuw i8, ptr %out, i64 4
  store i32 %6, ptr %arrayidx10, align 4
  ret void
}

declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()

declare void @llvm.nvvm.membar.cta()
