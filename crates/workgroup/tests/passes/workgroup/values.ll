; passes: workgroup<local-size=8;lanes=1>
; Across the barrier, `%scale` is kept once, `%at` is computed again and `%own` is stored.
target triple = "spir64"
declare spir_func i64 @_Z12get_local_idj(i32)
declare spir_func void @_Z7barrierj(i32)

define spir_kernel void @k(ptr addrspace(1) %a, ptr addrspace(1) %s) {
  %id = call spir_func i64 @_Z12get_local_idj(i32 0)
  %at = getelementptr i32, ptr addrspace(1) %a, i64 %id
  %own = load i32, ptr addrspace(1) %at
  %scale = load i32, ptr addrspace(1) %s
  call spir_func void @_Z7barrierj(i32 1)
  %product = mul i32 %own, %scale
  store i32 %product, ptr addrspace(1) %at
  ret void
}
