// The kernels of benches/workgroup in CUDA, and a reduction by warp shuffles.
#define KERNEL(name) extern "C" __global__ void name(const float *A, const float *B, float *C, int n)

KERNEL(matmul) {
  __shared__ float a[16][16], b[16][16];
  int x = threadIdx.x, y = threadIdx.y, gx = blockIdx.x * 16 + x, gy = blockIdx.y * 16 + y;
  float acc = 0;
  for (int t = 0; t < n; t += 16) {
    a[y][x] = A[gy * n + t + x];
    b[y][x] = B[(t + y) * n + gx];
    __syncthreads();
    for (int i = 0; i < 16; i++) acc += a[y][i] * b[i][x];
    __syncthreads();
  }
  C[gy * n + gx] = acc;
}

KERNEL(reduce) {
  extern __shared__ float dynamic[];
  int l = threadIdx.x;
  dynamic[l] = A[blockIdx.x * blockDim.x + l];
  __syncthreads();
  for (int d = blockDim.x / 2; d > 0; d >>= 1) {
    if (l < d) dynamic[l] += dynamic[l + d];
    __syncthreads();
  }
  if (l == 0) C[blockIdx.x] = dynamic[0];
}

KERNEL(scan) {
  __shared__ float s[256];
  int l = threadIdx.x, g = blockIdx.x * blockDim.x + l;
  s[l] = A[g];
  __syncthreads();
  for (int d = 1; d < blockDim.x; d <<= 1) {
    float t = l >= d ? s[l - d] : 0.0f;
    __syncthreads();
    s[l] += t;
    __syncthreads();
  }
  C[g] = s[l];
}

KERNEL(stencil) {
  __shared__ float t[18][18];
  int x = threadIdx.x, y = threadIdx.y, gx = blockIdx.x * 16 + x, gy = blockIdx.y * 16 + y;
  int p = n + 2, c = (gy + 1) * p + gx + 1;
  t[y + 1][x + 1] = A[c];
  if (x == 0) t[y + 1][0] = A[c - 1];
  if (x == 15) t[y + 1][17] = A[c + 1];
  if (y == 0) t[0][x + 1] = A[c - p];
  if (y == 15) t[17][x + 1] = A[c + p];
  __syncthreads();
  C[gy * n + gx] = t[y][x + 1] + t[y + 2][x + 1] + t[y + 1][x] + t[y + 1][x + 2] - 4.0f * t[y + 1][x + 1];
}

KERNEL(bitonic) {
  __shared__ float s[256];
  int l = threadIdx.x, g = blockIdx.x * blockDim.x + l;
  s[l] = A[g];
  __syncthreads();
  for (int m = 2; m <= blockDim.x; m <<= 1)
    for (int j = m >> 1; j > 0; j >>= 1) {
      int o = l ^ j;
      if (o > l) {
        float a = s[l], b = s[o];
        if ((a > b) == ((l & m) == 0)) { s[l] = b; s[o] = a; }
      }
      __syncthreads();
    }
  C[g] = s[l];
}

__device__ float warp_sum(float x) {
  for (int d = warpSize / 2; d > 0; d >>= 1) x += __shfl_down_sync(~0u, x, d);
  return x;
}

// Only the first warp reaches the second round of shuffles.
KERNEL(shuffle_reduce) {
  __shared__ float sums[32];
  int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
  float x = warp_sum(A[blockIdx.x * blockDim.x + threadIdx.x]);
  if (lane == 0) sums[warp] = x;
  __syncthreads();
  if (warp == 0) {
    x = warp_sum(lane < blockDim.x / warpSize ? sums[lane] : 0);
    if (lane == 0) C[blockIdx.x] = x;
  }
}
