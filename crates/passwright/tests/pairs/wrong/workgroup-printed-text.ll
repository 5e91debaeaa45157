; The line has the same bytes in another order.
target triple = "spir64"
declare spir_func i32 @printf(ptr addrspace(2), ...)
@first = private addrspace(2) constant [6 x i8] c"x=12\0A\00"
@second = private addrspace(2) constant [6 x i8] c"y=34\0A\00"
define spir_kernel void @k(ptr addrspace(1) %out) {
  call spir_func i32 (ptr addrspace(2), ...) @printf(ptr addrspace(2) @first)
  call spir_func i32 (ptr addrspace(2), ...) @printf(ptr addrspace(2) @second)
  ret void
}
