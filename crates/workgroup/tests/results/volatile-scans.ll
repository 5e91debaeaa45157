; Scans within sub-groups. Each result counts the work-items that got the wrong sum.
; size: 72
; out: 0 0 0 0
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64"

%struct.Pair = type { i32, i32, [4 x i32] }

@k.tile = internal addrspace(3) global [4 x [96 x i32]] undef, align 4
@k.pairs = internal addrspace(3) global [96 x %struct.Pair] undef, align 4

define spir_func i32 @guarded(ptr addrspace(4) %v, i32 %lane) {
entry:
  br label %for.body

for.cond.cleanup:
  %0 = load volatile i32, ptr addrspace(4) %v, align 4
  ret i32 %0

for.body:
  %by.011 = phi i32 [ 1, %entry ], [ %mul, %if.end ]
  %1 = load volatile i32, ptr addrspace(4) %v, align 4
  %cmp1.not = icmp slt i32 %lane, %by.011
  br i1 %cmp1.not, label %if.end, label %if.then

if.then:
  %sub = sub nsw i32 0, %by.011
  %idxprom = sext i32 %sub to i64
  %arrayidx2 = getelementptr inbounds i32, ptr addrspace(4) %v, i64 %idxprom
  %2 = load volatile i32, ptr addrspace(4) %arrayidx2, align 4
  %add = add nsw i32 %2, %1
  store volatile i32 %add, ptr addrspace(4) %v, align 4
  br label %if.end

if.end:
  %mul = shl nuw nsw i32 %by.011, 1
  %cmp = icmp samesign ult i32 %by.011, 16
  br i1 %cmp, label %for.body, label %for.cond.cleanup
}

define spir_kernel void @k(ptr addrspace(1) align 4 %in, ptr addrspace(1) align 4 %out) {
entry:
  %call.i = call spir_func i64 @_Z12get_local_idj(i32 0)
  %conv.i = trunc i64 %call.i to i32
  %rem.i = srem i32 %conv.i, 32
  %idxprom.i = sext i32 %conv.i to i64
  %arrayidx.i = getelementptr inbounds i32, ptr addrspace(1) %in, i64 %idxprom.i
  %0 = load i32, ptr addrspace(1) %arrayidx.i, align 4
  %add.i = add nsw i32 %rem.i, 1
  %mul.i = mul nsw i32 %add.i, %0
  %arrayidx5.i = getelementptr inbounds i32, ptr addrspace(3) @k.tile, i64 %idxprom.i
  store i32 %mul.i, ptr addrspace(3) %arrayidx5.i, align 4
  %arrayidx7.ascast.i = addrspacecast ptr addrspace(3) %arrayidx5.i to ptr addrspace(4)
  br label %for.body.i1

for.body.i1:
  %by.011.i = phi i32 [ 1, %entry ], [ %mul.i7, %if.end.i6 ]
  %1 = load volatile i32, ptr addrspace(4) %arrayidx7.ascast.i, align 4
  %cmp1.not.i = icmp slt i32 %rem.i, %by.011.i
  br i1 %cmp1.not.i, label %if.end.i6, label %if.then.i2

if.then.i2:
  %sub.i3 = sub nsw i32 0, %by.011.i
  %idxprom.i4 = sext i32 %sub.i3 to i64
  %arrayidx2.i = getelementptr inbounds i32, ptr addrspace(4) %arrayidx7.ascast.i, i64 %idxprom.i4
  %2 = load volatile i32, ptr addrspace(4) %arrayidx2.i, align 4
  %add.i5 = add nsw i32 %2, %1
  store volatile i32 %add.i5, ptr addrspace(4) %arrayidx7.ascast.i, align 4
  br label %if.end.i6

if.end.i6:
  %mul.i7 = shl nuw nsw i32 %by.011.i, 1
  %cmp.i = icmp samesign ult i32 %by.011.i, 16
  br i1 %cmp.i, label %for.body.i1, label %guarded.exit

guarded.exit:
  %add2.i = add nsw i32 %rem.i, 2
  %mul3.i = mul nsw i32 %add.i, %add2.i
  %div.i.lhs.trunc = trunc nsw i32 %mul3.i to i16
  %div.i13 = sdiv i16 %div.i.lhs.trunc, 2
  %div.i.sext = sext i16 %div.i13 to i32
  %3 = load volatile i32, ptr addrspace(4) %arrayidx7.ascast.i, align 4
  %cmp.not.i = icmp eq i32 %3, %div.i.sext
  br i1 %cmp.not.i, label %if.end.i, label %if.then.i

if.then.i:
  %call10.i = call spir_func i32 @_Z10atomic_incPU3AS1Vi(ptr addrspace(1) align 4 %out)
  br label %if.end.i

if.end.i:
  %arrayidx12.i = getelementptr inbounds i32, ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @k.tile, i64 384), i64 %idxprom.i
  store volatile i32 %mul.i, ptr addrspace(3) %arrayidx12.i, align 4
  %cmp13.not.i14 = icmp slt i32 %rem.i, 1
  br i1 %cmp13.not.i14, label %for.cond.cleanup.i, label %for.body.i

for.cond.cleanup.i:
  %sub21.i = sub nsw i32 %conv.i, %rem.i
  %sub22.i = sub nsw i32 71, %sub21.i
  %call23.i = call spir_func i32 @_Z3minii(i32 31, i32 %sub22.i)
  %add25.i = add nsw i32 %call23.i, %sub21.i
  %idxprom26.i = sext i32 %add25.i to i64
  %arrayidx27.i = getelementptr inbounds i32, ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @k.tile, i64 384), i64 %idxprom26.i
  %4 = load i32, ptr addrspace(3) %arrayidx27.i, align 4
  %add28.i = add nsw i32 %call23.i, 1
  %add29.i = add nsw i32 %call23.i, 2
  %mul30.i = mul nsw i32 %add28.i, %add29.i
  %div31.i = sdiv i32 %mul30.i, 2
  %cmp32.not.i = icmp eq i32 %4, %div31.i
  br i1 %cmp32.not.i, label %if.end36.i, label %if.then34.i

for.body.i:
  %by.0.i15 = phi i32 [ %mul20.i, %for.body.i ], [ 1, %if.end.i ]
  %sub.i = sub nsw i32 %conv.i, %by.0.i15
  %idxprom15.i = sext i32 %sub.i to i64
  %arrayidx16.i = getelementptr inbounds i32, ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @k.tile, i64 384), i64 %idxprom15.i
  %5 = load volatile i32, ptr addrspace(3) %arrayidx16.i, align 4
  %6 = load volatile i32, ptr addrspace(3) %arrayidx12.i, align 4
  %add19.i = add nsw i32 %6, %5
  store volatile i32 %add19.i, ptr addrspace(3) %arrayidx12.i, align 4
  %mul20.i = shl nsw i32 %by.0.i15, 1
  %cmp13.not.i = icmp sgt i32 %mul20.i, %rem.i
  br i1 %cmp13.not.i, label %for.cond.cleanup.i, label %for.body.i

if.then34.i:
  %add.ptr.i = getelementptr inbounds nuw i8, ptr addrspace(1) %out, i64 4
  %call35.i = call spir_func i32 @_Z10atomic_incPU3AS1Vi(ptr addrspace(1) nonnull %add.ptr.i)
  br label %if.end36.i

if.end36.i:
  %arrayidx38.i = getelementptr inbounds i32, ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @k.tile, i64 768), i64 %idxprom.i
  store volatile i32 %mul.i, ptr addrspace(3) %arrayidx38.i, align 4
  %cmp39.i = icmp sgt i32 %rem.i, 0
  br i1 %cmp39.i, label %if.end48.i, label %if.end88.i

if.end48.i:
  %arrayidx44.i = getelementptr i8, ptr addrspace(3) %arrayidx38.i, i64 -4
  %7 = load volatile i32, ptr addrspace(3) %arrayidx44.i, align 4
  %8 = load volatile i32, ptr addrspace(3) %arrayidx38.i, align 4
  %add47.i = add nsw i32 %8, %7
  store volatile i32 %add47.i, ptr addrspace(3) %arrayidx38.i, align 4
  %cmp49.i.not = icmp eq i32 %rem.i, 1
  br i1 %cmp49.i.not, label %if.end88.i, label %if.end58.i

if.end58.i:
  %arrayidx54.i = getelementptr i8, ptr addrspace(3) %arrayidx38.i, i64 -8
  %9 = load volatile i32, ptr addrspace(3) %arrayidx54.i, align 4
  %10 = load volatile i32, ptr addrspace(3) %arrayidx38.i, align 4
  %add57.i = add nsw i32 %10, %9
  store volatile i32 %add57.i, ptr addrspace(3) %arrayidx38.i, align 4
  %cmp59.i = icmp samesign ugt i32 %rem.i, 3
  br i1 %cmp59.i, label %if.end68.i, label %if.end88.i

if.end68.i:
  %arrayidx64.i = getelementptr i8, ptr addrspace(3) %arrayidx38.i, i64 -16
  %11 = load volatile i32, ptr addrspace(3) %arrayidx64.i, align 4
  %12 = load volatile i32, ptr addrspace(3) %arrayidx38.i, align 4
  %add67.i = add nsw i32 %12, %11
  store volatile i32 %add67.i, ptr addrspace(3) %arrayidx38.i, align 4
  %cmp69.i = icmp samesign ugt i32 %rem.i, 7
  br i1 %cmp69.i, label %if.end78.i, label %if.end88.i

if.end78.i:
  %arrayidx74.i = getelementptr i8, ptr addrspace(3) %arrayidx38.i, i64 -32
  %13 = load volatile i32, ptr addrspace(3) %arrayidx74.i, align 4
  %14 = load volatile i32, ptr addrspace(3) %arrayidx38.i, align 4
  %add77.i = add nsw i32 %14, %13
  store volatile i32 %add77.i, ptr addrspace(3) %arrayidx38.i, align 4
  %cmp79.i = icmp samesign ugt i32 %rem.i, 15
  br i1 %cmp79.i, label %if.then81.i, label %if.end88.i

if.then81.i:
  %arrayidx84.i = getelementptr i8, ptr addrspace(3) %arrayidx38.i, i64 -64
  %15 = load volatile i32, ptr addrspace(3) %arrayidx84.i, align 4
  %16 = load volatile i32, ptr addrspace(3) %arrayidx38.i, align 4
  %add87.i = add nsw i32 %16, %15
  store volatile i32 %add87.i, ptr addrspace(3) %arrayidx38.i, align 4
  br label %if.end88.i

if.end88.i:
  %17 = load volatile i32, ptr addrspace(3) %arrayidx38.i, align 4
  %cmp91.not.i = icmp eq i32 %17, %div.i.sext
  br i1 %cmp91.not.i, label %if.end96.i, label %if.then93.i

if.then93.i:
  %add.ptr94.i = getelementptr inbounds nuw i8, ptr addrspace(1) %out, i64 8
  %call95.i = call spir_func i32 @_Z10atomic_incPU3AS1Vi(ptr addrspace(1) nonnull %add.ptr94.i)
  br label %if.end96.i

if.end96.i:
  %arrayidx98.i = getelementptr inbounds %struct.Pair, ptr addrspace(3) @k.pairs, i64 %idxprom.i
  store volatile i32 %mul.i, ptr addrspace(3) %arrayidx98.i, align 4
  br i1 %cmp39.i, label %if.then102.i, label %if.end108.i

if.then102.i:
  %arrayidx107.i = getelementptr i8, ptr addrspace(3) %arrayidx98.i, i64 -24
  call void @llvm.memcpy.p3.p3.i64(ptr addrspace(3) align 4 %arrayidx98.i, ptr addrspace(3) align 4 %arrayidx107.i, i64 24, i1 true)
  br label %if.end108.i

if.end108.i:
  %18 = load volatile i32, ptr addrspace(3) %arrayidx98.i, align 4
  %call112.i = call spir_func i32 @_Z3maxii(i32 %rem.i, i32 1)
  %cmp113.not.i = icmp eq i32 %18, %call112.i
  br i1 %cmp113.not.i, label %__clang_ocl_kern_imp_k.exit, label %if.then115.i

if.then115.i:
  %add.ptr116.i = getelementptr inbounds nuw i8, ptr addrspace(1) %out, i64 12
  %call117.i = call spir_func i32 @_Z10atomic_incPU3AS1Vi(ptr addrspace(1) nonnull %add.ptr116.i)
  br label %__clang_ocl_kern_imp_k.exit

__clang_ocl_kern_imp_k.exit:
  ret void
}

define spir_func void @__clang_ocl_kern_imp_k(ptr addrspace(1) align 4 %in, ptr addrspace(1) align 4 %out) {
entry:
  %call = call spir_func i64 @_Z12get_local_idj(i32 0)
  %conv = trunc i64 %call to i32
  %rem = srem i32 %conv, 32
  %idxprom = sext i32 %conv to i64
  %arrayidx = getelementptr inbounds i32, ptr addrspace(1) %in, i64 %idxprom
  %0 = load i32, ptr addrspace(1) %arrayidx, align 4
  %add = add nsw i32 %rem, 1
  %mul = mul nsw i32 %add, %0
  %arrayidx5 = getelementptr inbounds i32, ptr addrspace(3) @k.tile, i64 %idxprom
  store i32 %mul, ptr addrspace(3) %arrayidx5, align 4
  %arrayidx7.ascast = addrspacecast ptr addrspace(3) %arrayidx5 to ptr addrspace(4)
  br label %for.body.i

for.body.i:
  %by.011.i = phi i32 [ 1, %entry ], [ %mul.i, %if.end.i ]
  %1 = load volatile i32, ptr addrspace(4) %arrayidx7.ascast, align 4
  %cmp1.not.i = icmp slt i32 %rem, %by.011.i
  br i1 %cmp1.not.i, label %if.end.i, label %if.then.i

if.then.i:
  %sub.i = sub nsw i32 0, %by.011.i
  %idxprom.i = sext i32 %sub.i to i64
  %arrayidx2.i = getelementptr inbounds i32, ptr addrspace(4) %arrayidx7.ascast, i64 %idxprom.i
  %2 = load volatile i32, ptr addrspace(4) %arrayidx2.i, align 4
  %add.i = add nsw i32 %2, %1
  store volatile i32 %add.i, ptr addrspace(4) %arrayidx7.ascast, align 4
  br label %if.end.i

if.end.i:
  %mul.i = shl nuw nsw i32 %by.011.i, 1
  %cmp.i = icmp samesign ult i32 %by.011.i, 16
  br i1 %cmp.i, label %for.body.i, label %guarded.exit

guarded.exit:
  %add2 = add nsw i32 %rem, 2
  %mul3 = mul nsw i32 %add, %add2
  %div.lhs.trunc = trunc nsw i32 %mul3 to i16
  %div188 = sdiv i16 %div.lhs.trunc, 2
  %div.sext = sext i16 %div188 to i32
  %3 = load volatile i32, ptr addrspace(4) %arrayidx7.ascast, align 4
  %cmp.not = icmp eq i32 %3, %div.sext
  br i1 %cmp.not, label %if.end, label %if.then

if.then:
  %call10 = call spir_func i32 @_Z10atomic_incPU3AS1Vi(ptr addrspace(1) %out)
  br label %if.end

if.end:
  %arrayidx12 = getelementptr inbounds i32, ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @k.tile, i64 384), i64 %idxprom
  store volatile i32 %mul, ptr addrspace(3) %arrayidx12, align 4
  %cmp13.not189 = icmp slt i32 %rem, 1
  br i1 %cmp13.not189, label %for.cond.cleanup, label %for.body

for.cond.cleanup:
  %sub21 = sub nsw i32 %conv, %rem
  %sub22 = sub nsw i32 71, %sub21
  %call23 = call spir_func i32 @_Z3minii(i32 31, i32 %sub22)
  %add25 = add nsw i32 %call23, %sub21
  %idxprom26 = sext i32 %add25 to i64
  %arrayidx27 = getelementptr inbounds i32, ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @k.tile, i64 384), i64 %idxprom26
  %4 = load i32, ptr addrspace(3) %arrayidx27, align 4
  %add28 = add nsw i32 %call23, 1
  %add29 = add nsw i32 %call23, 2
  %mul30 = mul nsw i32 %add28, %add29
  %div31 = sdiv i32 %mul30, 2
  %cmp32.not = icmp eq i32 %4, %div31
  br i1 %cmp32.not, label %if.end36, label %if.then34

for.body:
  %by.0190 = phi i32 [ %mul20, %for.body ], [ 1, %if.end ]
  %sub = sub nsw i32 %conv, %by.0190
  %idxprom15 = sext i32 %sub to i64
  %arrayidx16 = getelementptr inbounds i32, ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @k.tile, i64 384), i64 %idxprom15
  %5 = load volatile i32, ptr addrspace(3) %arrayidx16, align 4
  %6 = load volatile i32, ptr addrspace(3) %arrayidx12, align 4
  %add19 = add nsw i32 %6, %5
  store volatile i32 %add19, ptr addrspace(3) %arrayidx12, align 4
  %mul20 = shl nsw i32 %by.0190, 1
  %cmp13.not = icmp sgt i32 %mul20, %rem
  br i1 %cmp13.not, label %for.cond.cleanup, label %for.body

if.then34:
  %add.ptr = getelementptr inbounds nuw i8, ptr addrspace(1) %out, i64 4
  %call35 = call spir_func i32 @_Z10atomic_incPU3AS1Vi(ptr addrspace(1) nonnull %add.ptr)
  br label %if.end36

if.end36:
  %arrayidx38 = getelementptr inbounds i32, ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @k.tile, i64 768), i64 %idxprom
  store volatile i32 %mul, ptr addrspace(3) %arrayidx38, align 4
  %cmp39 = icmp sgt i32 %rem, 0
  br i1 %cmp39, label %if.end48, label %if.end88

if.end48:
  %arrayidx44 = getelementptr i8, ptr addrspace(3) %arrayidx38, i64 -4
  %7 = load volatile i32, ptr addrspace(3) %arrayidx44, align 4
  %8 = load volatile i32, ptr addrspace(3) %arrayidx38, align 4
  %add47 = add nsw i32 %8, %7
  store volatile i32 %add47, ptr addrspace(3) %arrayidx38, align 4
  %cmp49.not = icmp eq i32 %rem, 1
  br i1 %cmp49.not, label %if.end88, label %if.end58

if.end58:
  %arrayidx54 = getelementptr i8, ptr addrspace(3) %arrayidx38, i64 -8
  %9 = load volatile i32, ptr addrspace(3) %arrayidx54, align 4
  %10 = load volatile i32, ptr addrspace(3) %arrayidx38, align 4
  %add57 = add nsw i32 %10, %9
  store volatile i32 %add57, ptr addrspace(3) %arrayidx38, align 4
  %cmp59 = icmp samesign ugt i32 %rem, 3
  br i1 %cmp59, label %if.end68, label %if.end88

if.end68:
  %arrayidx64 = getelementptr i8, ptr addrspace(3) %arrayidx38, i64 -16
  %11 = load volatile i32, ptr addrspace(3) %arrayidx64, align 4
  %12 = load volatile i32, ptr addrspace(3) %arrayidx38, align 4
  %add67 = add nsw i32 %12, %11
  store volatile i32 %add67, ptr addrspace(3) %arrayidx38, align 4
  %cmp69 = icmp samesign ugt i32 %rem, 7
  br i1 %cmp69, label %if.end78, label %if.end88

if.end78:
  %arrayidx74 = getelementptr i8, ptr addrspace(3) %arrayidx38, i64 -32
  %13 = load volatile i32, ptr addrspace(3) %arrayidx74, align 4
  %14 = load volatile i32, ptr addrspace(3) %arrayidx38, align 4
  %add77 = add nsw i32 %14, %13
  store volatile i32 %add77, ptr addrspace(3) %arrayidx38, align 4
  %cmp79 = icmp samesign ugt i32 %rem, 15
  br i1 %cmp79, label %if.then81, label %if.end88

if.then81:
  %arrayidx84 = getelementptr i8, ptr addrspace(3) %arrayidx38, i64 -64
  %15 = load volatile i32, ptr addrspace(3) %arrayidx84, align 4
  %16 = load volatile i32, ptr addrspace(3) %arrayidx38, align 4
  %add87 = add nsw i32 %16, %15
  store volatile i32 %add87, ptr addrspace(3) %arrayidx38, align 4
  br label %if.end88

if.end88:
  %17 = load volatile i32, ptr addrspace(3) %arrayidx38, align 4
  %cmp91.not = icmp eq i32 %17, %div.sext
  br i1 %cmp91.not, label %if.end96, label %if.then93

if.then93:
  %add.ptr94 = getelementptr inbounds nuw i8, ptr addrspace(1) %out, i64 8
  %call95 = call spir_func i32 @_Z10atomic_incPU3AS1Vi(ptr addrspace(1) nonnull %add.ptr94)
  br label %if.end96

if.end96:
  %arrayidx98 = getelementptr inbounds %struct.Pair, ptr addrspace(3) @k.pairs, i64 %idxprom
  store volatile i32 %mul, ptr addrspace(3) %arrayidx98, align 4
  br i1 %cmp39, label %if.then102, label %if.end108

if.then102:
  %arrayidx107 = getelementptr i8, ptr addrspace(3) %arrayidx98, i64 -24
  call void @llvm.memcpy.p3.p3.i64(ptr addrspace(3) align 4 %arrayidx98, ptr addrspace(3) align 4 %arrayidx107, i64 24, i1 true)
  br label %if.end108

if.end108:
  %18 = load volatile i32, ptr addrspace(3) %arrayidx98, align 4
  %call112 = call spir_func i32 @_Z3maxii(i32 %rem, i32 1)
  %cmp113.not = icmp eq i32 %18, %call112
  br i1 %cmp113.not, label %if.end118, label %if.then115

if.then115:
  %add.ptr116 = getelementptr inbounds nuw i8, ptr addrspace(1) %out, i64 12
  %call117 = call spir_func i32 @_Z10atomic_incPU3AS1Vi(ptr addrspace(1) nonnull %add.ptr116)
  br label %if.end118

if.end118:
  ret void
}

declare spir_func i64 @_Z12get_local_idj(i32)

declare spir_func i32 @_Z10atomic_incPU3AS1Vi(ptr addrspace(1))

declare spir_func i32 @_Z3minii(i32, i32)

declare void @llvm.memcpy.p3.p3.i64(ptr addrspace(3) noalias, ptr addrspace(3) noalias, i64, i1 immarg)

declare spir_func i32 @_Z3maxii(i32, i32)
