; One thread can't tell.
target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %out) {
  atomicrmw add ptr addrspace(1) %out, i32 1 acq_rel
  ret void
}
