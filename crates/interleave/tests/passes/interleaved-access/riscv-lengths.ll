; A length of whole records, and one that may have wrapped around.
target triple = "riscv64-linux-gnu"

define void @records(ptr %p, i32 %n) #0 {
  %length = shl nuw i32 %n, 1
  %wide = call <vscale x 4 x i32> @llvm.vp.load.nxv4i32.p0(ptr align 4 %p, <vscale x 4 x i1> splat (i1 true), i32 %length)
  %pair = call { <vscale x 2 x i32>, <vscale x 2 x i32> } @llvm.vector.deinterleave2.nxv4i32(<vscale x 4 x i32> %wide)
  %x = extractvalue { <vscale x 2 x i32>, <vscale x 2 x i32> } %pair, 0
  %y = extractvalue { <vscale x 2 x i32>, <vscale x 2 x i32> } %pair, 1
  call void (...) @use(<vscale x 2 x i32> %x, <vscale x 2 x i32> %y)
  ret void
}

define void @wrapping(ptr %p, i32 %n) #0 {
  %length = shl i32 %n, 1
  %wide = call <vscale x 4 x i32> @llvm.vp.load.nxv4i32.p0(ptr align 4 %p, <vscale x 4 x i1> splat (i1 true), i32 %length)
  %pair = call { <vscale x 2 x i32>, <vscale x 2 x i32> } @llvm.vector.deinterleave2.nxv4i32(<vscale x 4 x i32> %wide)
  %x = extractvalue { <vscale x 2 x i32>, <vscale x 2 x i32> } %pair, 0
  %y = extractvalue { <vscale x 2 x i32>, <vscale x 2 x i32> } %pair, 1
  call void (...) @use(<vscale x 2 x i32> %x, <vscale x 2 x i32> %y)
  ret void
}

declare void @use(...)

attributes #0 = { "target-features"="+v" }
