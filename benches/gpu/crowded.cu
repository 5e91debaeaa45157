// Two kernels that need more than 32 registers: one for its addresses, one for shared values.
#include <cstdio>

extern "C" __global__ void strided(const float *in, float *out, int rows, int stride) {
  float sum = 0;
  for (int row = 0; row < rows; row++) {
#pragma unroll
    for (int k = 1; k <= 24; k++) sum += in[(threadIdx.x * k ^ stride) + row] * k;
  }
  out[threadIdx.x] = sum;
}

extern "C" __global__ void weighted(const float *in, float *out, int rounds) {
  __shared__ float weights[40 * 128];
  float held[40], x = in[threadIdx.x];
  for (int k = threadIdx.x; k < 40 * 128; k += blockDim.x) weights[k] = in[k];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < 40; k++) held[k] = weights[k * 128 + threadIdx.x];
#pragma unroll 1
  for (int round = 0; round < rounds; round++) {
#pragma unroll
    for (int k = 0; k < 40; k++) x = x * held[k] + 1;
  }
  out[threadIdx.x] = x;
}

int main() { std::puts("the host code runs"); }
