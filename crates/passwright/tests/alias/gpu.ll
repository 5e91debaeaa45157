target triple = "nvptx64-nvidia-cuda"

@floats = external addrspace(3) global [0 x float]
@ints = external addrspace(3) global [0 x i32]
@tile = internal addrspace(3) global [64 x i32] undef
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @barrier() convergent memory(inaccessiblemem: readwrite)

define ptx_kernel void @neighbours(ptr noalias %a, ptr noalias %b) {
  ; 0 1 no
  ; 0 1 may across threads
  ; 0 2 no across threads
  ; 0 2 written by nothing
  ; 0 3 written by barrier
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %plus = add nsw i32 %tid, 1
  %mine = getelementptr inbounds i32, ptr %a, i32 %tid
  %next = getelementptr inbounds i32, ptr %a, i32 %plus
  %value = load i32, ptr %mine
  store i32 0, ptr %next
  store i32 0, ptr %b
  call void @barrier()
  store i32 %value, ptr %b
  ret void
}

define void @spaces(ptr addrspace(1) %global, ptr addrspace(3) %shared, ptr %generic) {
  ; 0 1 no
  ; 1 2 may
  ; 0 3 no
  ; 1 3 must
  ; 4 5 may
  ; 4 6 no
  %cast = addrspacecast ptr addrspace(3) %shared to ptr
  store i32 0, ptr addrspace(1) %global
  store i32 0, ptr addrspace(3) %shared
  store i32 0, ptr %generic
  store i32 0, ptr %cast
  store i32 0, ptr addrspace(3) @floats
  store i32 0, ptr addrspace(3) @ints
  store i32 0, ptr addrspace(3) @tile
  ret void
}
