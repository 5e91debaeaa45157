; passes: workgroup<local-size=4;lanes=4>
; The two elements of each work-item are one load and one store, with shuffles between.
target triple = "spir64"
declare spir_func i64 @_Z12get_local_idj(i32)

define spir_kernel void @k(ptr addrspace(1) %a) {
  %id = call spir_func i64 @_Z12get_local_idj(i32 0)
  %at = getelementptr <2 x float>, ptr addrspace(1) %a, i64 %id
  %old = load <2 x float>, ptr addrspace(1) %at
  %new = fmul <2 x float> %old, <float 2.0, float 3.0>
  store <2 x float> %new, ptr addrspace(1) %at
  ret void
}
