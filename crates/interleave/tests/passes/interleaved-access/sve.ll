; A mask of whole records, one that splits them, and a load that keeps the lanes that it skips.
target triple = "aarch64-linux-gnu"

define void @records(ptr %p, <vscale x 4 x i1> %m, <vscale x 4 x i1> %other) #0 {
  %both = call <vscale x 8 x i1> @llvm.vector.interleave2.nxv8i1(<vscale x 4 x i1> %m, <vscale x 4 x i1> %m)
  %wide = call <vscale x 8 x i32> @llvm.masked.load.nxv8i32.p0(ptr align 4 %p, <vscale x 8 x i1> %both, <vscale x 8 x i32> poison)
  %pair = call { <vscale x 4 x i32>, <vscale x 4 x i32> } @llvm.vector.deinterleave2.nxv8i32(<vscale x 8 x i32> %wide)
  %x = extractvalue { <vscale x 4 x i32>, <vscale x 4 x i32> } %pair, 0
  %y = extractvalue { <vscale x 4 x i32>, <vscale x 4 x i32> } %pair, 1
  %swapped = call <vscale x 8 x i32> @llvm.vector.interleave2.nxv8i32(<vscale x 4 x i32> %y, <vscale x 4 x i32> %x)
  call void @llvm.masked.store.nxv8i32.p0(<vscale x 8 x i32> %swapped, ptr align 4 %p, <vscale x 8 x i1> %both)
  ret void
}

define void @split(ptr %p, <vscale x 4 x i1> %m, <vscale x 4 x i1> %other) #0 {
  %both = call <vscale x 8 x i1> @llvm.vector.interleave2.nxv8i1(<vscale x 4 x i1> %m, <vscale x 4 x i1> %other)
  %wide = call <vscale x 8 x i32> @llvm.masked.load.nxv8i32.p0(ptr align 4 %p, <vscale x 8 x i1> %both, <vscale x 8 x i32> poison)
  %pair = call { <vscale x 4 x i32>, <vscale x 4 x i32> } @llvm.vector.deinterleave2.nxv8i32(<vscale x 8 x i32> %wide)
  %x = extractvalue { <vscale x 4 x i32>, <vscale x 4 x i32> } %pair, 0
  %y = extractvalue { <vscale x 4 x i32>, <vscale x 4 x i32> } %pair, 1
  %swapped = call <vscale x 8 x i32> @llvm.vector.interleave2.nxv8i32(<vscale x 4 x i32> %y, <vscale x 4 x i32> %x)
  call void @llvm.masked.store.nxv8i32.p0(<vscale x 8 x i32> %swapped, ptr align 4 %p, <vscale x 8 x i1> %both)
  ret void
}

define void @kept(ptr %p, <vscale x 4 x i1> %m, <vscale x 4 x i1> %other) #0 {
  %both = call <vscale x 8 x i1> @llvm.vector.interleave2.nxv8i1(<vscale x 4 x i1> %m, <vscale x 4 x i1> %m)
  %wide = call <vscale x 8 x i32> @llvm.masked.load.nxv8i32.p0(ptr align 4 %p, <vscale x 8 x i1> %both, <vscale x 8 x i32> splat (i32 7))
  %pair = call { <vscale x 4 x i32>, <vscale x 4 x i32> } @llvm.vector.deinterleave2.nxv8i32(<vscale x 8 x i32> %wide)
  %x = extractvalue { <vscale x 4 x i32>, <vscale x 4 x i32> } %pair, 0
  %y = extractvalue { <vscale x 4 x i32>, <vscale x 4 x i32> } %pair, 1
  %swapped = call <vscale x 8 x i32> @llvm.vector.interleave2.nxv8i32(<vscale x 4 x i32> %y, <vscale x 4 x i32> %x)
  call void @llvm.masked.store.nxv8i32.p0(<vscale x 8 x i32> %swapped, ptr align 4 %p, <vscale x 8 x i1> %both)
  ret void
}

attributes #0 = { "target-features"="+sve" }
