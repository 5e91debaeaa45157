; passes: workgroup<local-size=32;lanes=1>
; The test becomes the bound of the loop.
target triple = "spir64"
declare spir_func i64 @_Z12get_local_idj(i32)
declare spir_func void @_Z7barrierj(i32)

define spir_kernel void @k(ptr addrspace(1) %a, i64 %d) {
entry:
  %id = call spir_func i64 @_Z12get_local_idj(i32 0)
  %inside = icmp ult i64 %id, %d
  br i1 %inside, label %then, label %done
then:
  %at = getelementptr i32, ptr addrspace(1) %a, i64 %id
  store i32 1, ptr addrspace(1) %at
  br label %done
done:
  ret void
}
