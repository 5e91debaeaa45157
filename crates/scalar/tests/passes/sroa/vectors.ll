; The slot is reached through another address space. A vector is cut at all its lanes.
define <2 x float> @f(<2 x float> %v, float %y) {
  %s = alloca <2 x float>, addrspace(5)
  %generic = addrspacecast ptr addrspace(5) %s to ptr
  store <2 x float> %v, ptr %generic
  %lane = getelementptr float, ptr %generic, i64 1
  store float %y, ptr %lane
  %r = load <2 x float>, ptr addrspace(5) %s
  ret <2 x float> %r
}
