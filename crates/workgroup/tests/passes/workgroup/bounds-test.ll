; passes: workgroup<local-size=4;lanes=4>
; The store has no mask if all lanes pass the test, and is skipped if none does.
target triple = "spir64"
declare spir_func i64 @_Z12get_local_idj(i32)

define spir_kernel void @k(ptr addrspace(1) %a, i64 %n) {
entry:
  %id = call spir_func i64 @_Z12get_local_idj(i32 0)
  %inside = icmp ult i64 %id, %n
  br i1 %inside, label %then, label %done
then:
  %at = getelementptr i32, ptr addrspace(1) %a, i64 %id
  store i32 7, ptr addrspace(1) %at
  br label %done
done:
  ret void
}
