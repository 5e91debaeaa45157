// A reduction whose last steps are shuffles of one warp with -DLAST=32, and not with -DLAST=1.
extern "C" __global__ void k(int *in, int *out) {
  __shared__ int part[256];
  int me = threadIdx.x;
  part[me] = in[blockIdx.x * 256 + me];
  __syncthreads();
  for (int half = 128; half >= LAST; half /= 2) { if (me < half) part[me] += part[me + half]; __syncthreads(); }
  if (me < 32) {
    int v = part[me];
    for (int by = LAST / 2; by; by /= 2) v += __shfl_down_sync(~0u, v, by);
    if (me == 0) out[blockIdx.x] = v;
  }
}
