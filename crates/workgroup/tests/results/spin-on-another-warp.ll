; CUDA promises progress within a block, so a thread may spin until another warp sets a flag.
; size: 64
; out: 7 0 0 0
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@_ZZ1kE5ready = internal addrspace(3) global i32 undef, align 4

define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %cmp = icmp eq i32 %0, 0
  br i1 %cmp, label %if.then, label %if.end

if.then:
  store i32 0, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE5ready to ptr), align 4
  br label %if.end

if.end:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %cmp2 = icmp eq i32 %0, 32
  br i1 %cmp2, label %if.then3, label %if.end5

if.then3:
  %1 = atomicrmw xchg ptr addrspacecast (ptr addrspace(3) @_ZZ1kE5ready to ptr), i32 7 monotonic, align 4
  br label %if.end5

if.end5:
  br i1 %cmp, label %while.cond, label %if.end10

while.cond:
  %2 = atomicrmw or ptr addrspacecast (ptr addrspace(3) @_ZZ1kE5ready to ptr), i32 0 monotonic, align 4
  %tobool.not = icmp eq i32 %2, 0
  br i1 %tobool.not, label %while.cond, label %while.end

while.end:
  store i32 %2, ptr %out, align 4
  br label %if.end10

if.end10:
  ret void
}

declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
