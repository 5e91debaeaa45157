; passes: workgroup<local-size=1024;lanes=1>
; A private array of 64 KiB for each of 1,024 work-items goes on the heap.
target triple = "spir64"
declare spir_func i64 @_Z12get_local_idj(i32)
declare spir_func void @_Z7barrierj(i32)

define spir_kernel void @k(ptr addrspace(1) %a, i64 %i, i64 %j) {
  %big = alloca [16384 x i32]
  %write = getelementptr i32, ptr %big, i64 %i
  store i32 1, ptr %write
  call spir_func void @_Z7barrierj(i32 1)
  %read = getelementptr i32, ptr %big, i64 %j
  %value = load i32, ptr %read
  store i32 %value, ptr addrspace(1) %a
  ret void
}
