; Lanes in two arms of a branch meet at different shuffles, so the warp can't be one vector.
; size: 4
; out: 21 10 23 12
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.shfl.sync.bfly.i32(i32, i32, i32, i32) convergent

define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is.odd = trunc i32 %id to i1
  br i1 %is.odd, label %odd, label %even
odd:
  %twenties = add i32 %id, 20
  %from.even = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 15, i32 %twenties, i32 1, i32 31)
  br label %done
even:
  %tens = add i32 %id, 10
  %from.odd = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 15, i32 %tens, i32 1, i32 31)
  br label %done
done:
  %got = phi i32 [ %from.even, %odd ], [ %from.odd, %even ]
  %at = getelementptr i32, ptr %out, i32 %id
  store i32 %got, ptr %at
  ret void
}
