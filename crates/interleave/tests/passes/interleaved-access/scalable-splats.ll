; A shuffle of scalable vectors is a splat, although with one lane its mask looks like a field's.
target triple = "riscv64-linux-gnu"

define void @value(ptr %p) #0 {
  %wide = load <vscale x 2 x i64>, ptr %p
  %a = shufflevector <vscale x 2 x i64> %wide, <vscale x 2 x i64> poison, <vscale x 1 x i32> zeroinitializer
  %b = shufflevector <vscale x 2 x i64> %wide, <vscale x 2 x i64> poison, <vscale x 1 x i32> zeroinitializer
  call void (...) @use(<vscale x 1 x i64> %a, <vscale x 1 x i64> %b)
  ret void
}

define void @mask(ptr %p, <vscale x 1 x i1> %m, <vscale x 1 x i64> %x) #0 {
  %first = shufflevector <vscale x 1 x i1> %m, <vscale x 1 x i1> poison, <vscale x 2 x i32> zeroinitializer
  %wide = call <vscale x 2 x i64> @llvm.vector.interleave2.nxv2i64(<vscale x 1 x i64> %x, <vscale x 1 x i64> %x)
  call void @llvm.masked.store.nxv2i64.p0(<vscale x 2 x i64> %wide, ptr align 8 %p, <vscale x 2 x i1> %first)
  ret void
}

declare void @use(...)

attributes #0 = { "target-features"="+v" }
