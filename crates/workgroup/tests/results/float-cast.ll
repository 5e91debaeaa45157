; Casts from float saturate, as on a GPU.
; size: 4
; out: 2147483647 0 2147483647 0
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64"

define spir_kernel void @k(ptr addrspace(1) align 4 %in, ptr addrspace(1) align 4 %out) {
entry:
  %call.i = call spir_func i64 @_Z12get_local_idj(i32 0)
  %tobool.not.i = icmp eq i64 %call.i, 0
  br i1 %tobool.not.i, label %if.end.i, label %__clang_ocl_kern_imp_k.exit

if.end.i:
  %0 = load i32, ptr addrspace(1) %in, align 4
  %conv.i = sitofp i32 %0 to float
  %mul.i = fmul float %conv.i, 0x4415AF1D80000000
  %mul3.i = fmul float %conv.i, -5.000000e+00
  %conv4.i = fptosi float %mul.i to i32
  store i32 %conv4.i, ptr addrspace(1) %out, align 4
  %conv6.i = fptoui float %mul3.i to i32
  %arrayidx7.i = getelementptr inbounds nuw i8, ptr addrspace(1) %out, i64 4
  store i32 %conv6.i, ptr addrspace(1) %arrayidx7.i, align 4
  %call8.i = call spir_func i32 @_Z11convert_intf(float %mul.i)
  %arrayidx9.i = getelementptr inbounds nuw i8, ptr addrspace(1) %out, i64 8
  store i32 %call8.i, ptr addrspace(1) %arrayidx9.i, align 4
  %call10.i = call spir_func i32 @_Z12convert_uintf(float %mul3.i)
  %arrayidx11.i = getelementptr inbounds nuw i8, ptr addrspace(1) %out, i64 12
  store i32 %call10.i, ptr addrspace(1) %arrayidx11.i, align 4
  br label %__clang_ocl_kern_imp_k.exit

__clang_ocl_kern_imp_k.exit:
  ret void
}

define spir_func void @__clang_ocl_kern_imp_k(ptr addrspace(1) align 4 %in, ptr addrspace(1) align 4 %out) {
entry:
  %call = call spir_func i64 @_Z12get_local_idj(i32 0)
  %tobool.not = icmp eq i64 %call, 0
  br i1 %tobool.not, label %if.end, label %return

if.end:
  %0 = load i32, ptr addrspace(1) %in, align 4
  %conv = sitofp i32 %0 to float
  %mul = fmul float %conv, 0x4415AF1D80000000
  %mul3 = fmul float %conv, -5.000000e+00
  %conv4 = fptosi float %mul to i32
  store i32 %conv4, ptr addrspace(1) %out, align 4
  %conv6 = fptoui float %mul3 to i32
  %arrayidx7 = getelementptr inbounds nuw i8, ptr addrspace(1) %out, i64 4
  store i32 %conv6, ptr addrspace(1) %arrayidx7, align 4
  %call8 = call spir_func i32 @_Z11convert_intf(float %mul)
  %arrayidx9 = getelementptr inbounds nuw i8, ptr addrspace(1) %out, i64 8
  store i32 %call8, ptr addrspace(1) %arrayidx9, align 4
  %call10 = call spir_func i32 @_Z12convert_uintf(float %mul3)
  %arrayidx11 = getelementptr inbounds nuw i8, ptr addrspace(1) %out, i64 12
  store i32 %call10, ptr addrspace(1) %arrayidx11, align 4
  br label %return

return:
  ret void
}

declare spir_func i64 @_Z12get_local_idj(i32)

declare spir_func i32 @_Z11convert_intf(float)

declare spir_func i32 @_Z12convert_uintf(float)
