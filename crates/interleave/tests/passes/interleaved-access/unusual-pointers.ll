target datalayout = "e-p270:32:32-ni:1"
target triple = "aarch64-linux-gnu"
define <2 x ptr addrspace(1)> @collected_elements(ptr %p, ptr %q) {
  %w = load <4 x ptr addrspace(1)>, ptr %p
  %a = shufflevector <4 x ptr addrspace(1)> %w, <4 x ptr addrspace(1)> poison, <2 x i32> <i32 0, i32 2>
  %b = shufflevector <4 x ptr addrspace(1)> %w, <4 x ptr addrspace(1)> poison, <2 x i32> <i32 1, i32 3>
  store <2 x ptr addrspace(1)> %b, ptr %q
  ret <2 x ptr addrspace(1)> %a
}

define <2 x i64> @collected_address(ptr addrspace(1) %p, ptr %q) {
  %w = load <4 x i64>, ptr addrspace(1) %p
  %a = shufflevector <4 x i64> %w, <4 x i64> poison, <2 x i32> <i32 0, i32 2>
  %b = shufflevector <4 x i64> %w, <4 x i64> poison, <2 x i32> <i32 1, i32 3>
  store <2 x i64> %b, ptr %q
  ret <2 x i64> %a
}

define <2 x ptr addrspace(270)> @narrow_elements(ptr %p, ptr %q) {
  %w = load <4 x ptr addrspace(270)>, ptr %p
  %a = shufflevector <4 x ptr addrspace(270)> %w, <4 x ptr addrspace(270)> poison, <2 x i32> <i32 0, i32 2>
  %b = shufflevector <4 x ptr addrspace(270)> %w, <4 x ptr addrspace(270)> poison, <2 x i32> <i32 1, i32 3>
  store <2 x ptr addrspace(270)> %b, ptr %q
  ret <2 x ptr addrspace(270)> %a
}
