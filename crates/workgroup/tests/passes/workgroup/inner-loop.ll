; passes: workgroup<local-size=8;lanes=4>
; The uniform loop stays a loop, and the pointer that walks with it stays linear in the id.
target triple = "spir64"
declare spir_func i64 @_Z12get_local_idj(i32)
declare spir_func void @_Z7barrierj(i32)

define spir_kernel void @k(ptr addrspace(1) %a, i32 %n) {
entry:
  %id = call spir_func i64 @_Z12get_local_idj(i32 0)
  %start = getelementptr i32, ptr addrspace(1) %a, i64 %id
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %at = phi ptr addrspace(1) [ %start, %entry ], [ %at.next, %loop ]
  store i32 %i, ptr addrspace(1) %at
  %at.next = getelementptr i32, ptr addrspace(1) %at, i64 8
  %i.next = add i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
