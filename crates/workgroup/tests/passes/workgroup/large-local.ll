; passes: workgroup<local-size=4;lanes=1>
; A local array of 4 MiB goes on the heap, and addresses in it are computed after the `malloc`.
target triple = "spir64"
@tile = internal addrspace(3) global [1048576 x i32] undef

define spir_kernel void @k(ptr addrspace(1) %out) {
  %x = load i32, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @tile, i64 4)
  store i32 %x, ptr addrspace(1) %out
  ret void
}
