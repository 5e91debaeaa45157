; A division that would trap divides by 1, and the others are as they were.
; size: 1
; out: 5 -2147483648 0 -3
target triple = "spir64"

define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %one = load i32, ptr addrspace(1) %in
  %first = insertelement <4 x i32> poison, i32 %one, i32 0
  %ones = shufflevector <4 x i32> %first, <4 x i32> poison, <4 x i32> zeroinitializer
  %divisors = mul <4 x i32> %ones, <i32 0, i32 -1, i32 9, i32 -2>
  %quotients = sdiv <4 x i32> <i32 5, i32 -2147483648, i32 7, i32 7>, %divisors
  store <4 x i32> %quotients, ptr addrspace(1) %out
  ret void
}
