; A host can read the variable.
target triple = "spir64"
@total = addrspace(1) global i32 3
define spir_kernel void @k(ptr addrspace(1) %out) {
  atomicrmw add ptr addrspace(1) @total, i32 1 monotonic
  ret void
}
