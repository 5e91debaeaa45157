; A warp sums four numbers in place, in volatile global memory.
; size: 2
; out: 4 0 0 0
target triple = "spir64"

declare spir_func i64 @_Z12get_local_idj(i32)

define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  %me = call spir_func i64 @_Z12get_local_idj(i32 0)
  %mine = getelementptr i32, ptr addrspace(1) %in, i64 %me
  %far = getelementptr i32, ptr addrspace(1) %mine, i64 2
  %near = getelementptr i32, ptr addrspace(1) %mine, i64 1
  %a = load volatile i32, ptr addrspace(1) %mine
  %b = load volatile i32, ptr addrspace(1) %far
  %pair = add i32 %a, %b
  store volatile i32 %pair, ptr addrspace(1) %mine
  %other = load volatile i32, ptr addrspace(1) %near
  %sum = add i32 %pair, %other
  %is_first = icmp eq i64 %me, 0
  br i1 %is_first, label %report, label %done

report:
  store i32 %sum, ptr addrspace(1) %out
  br label %done

done:
  ret void
}
