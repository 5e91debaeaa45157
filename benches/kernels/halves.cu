// NVIDIA's headers define each half-precision function twice: in inline PTX for the device, and in
// C++ for the host. This file is compiled both ways, and the two must give the same bits.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdio.h>
#include <string.h>

enum { ROW = 128 };

template <class To, class From> __host__ __device__ To view(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// One value stands for every NaN.
template <class T> __host__ __device__ unsigned bits(T x) { return __hisnan(x) ? 0xffff : view<unsigned short>(x); }
template <class T> __host__ __device__ unsigned pair(T x) { return bits(x.x) | bits(x.y) << 16; }

#define INTEGERS(name, mode)                                                                 \
  *out++ = bits(__int2##name##_##mode((int)in[2] >> in[3] % 32));                            \
  *out++ = bits(__ull2##name##_##mode((unsigned long long)in[2] << in[3] % 32));             \
  *out++ = bits(__short2##name##_##mode(in[2]))

#define FUNCTIONS(T, name)                                                                   \
  {                                                                                          \
    T##2 a = view<T##2>(in[0]), b = view<T##2>(in[1]);                                       \
    *out++ = bits(__hadd(a.x, b.x)), *out++ = bits(__hsub(a.x, b.x)), *out++ = bits(__hmul(a.x, b.x)); \
    *out++ = bits(__hadd_sat(a.x, b.x)), *out++ = bits(__hmul_sat(a.x, b.x));                \
    *out++ = bits(__hneg(a.x)), *out++ = bits(__habs(a.x));                                  \
    *out++ = bits(__hmax(a.x, b.x)), *out++ = bits(__hmin_nan(a.x, b.x));                    \
    *out++ = pair(__hadd2(a, b)), *out++ = pair(__hsub2(a, b)), *out++ = pair(__hmul2(a, b)); \
    *out++ = pair(__hmin2(a, b)), *out++ = pair(__hneg2(a)), *out++ = pair(__lowhigh2highlow(a)); \
    *out++ = __heq(a.x, b.x), *out++ = __hne(a.x, b.x), *out++ = __hlt(a.x, b.x);            \
    *out++ = __hgeu(a.x, b.x), *out++ = __hneu(a.x, b.x), *out++ = __hisinf(a.x);            \
    *out++ = pair(__hle2(a, b)), *out++ = pair(__hgtu2(a, b)), *out++ = pair(__hisnan2(a));  \
    *out++ = __hlt2_mask(a, b), *out++ = __hbgt2(a, b);                                      \
    *out++ = __##name##2int_rz(a.x), *out++ = __##name##2ushort_rz(a.x), *out++ = __##name##2char_rz(a.x); \
    *out++ = __##name##2ll_rz(a.x) >> 32, *out++ = bits(__double2##name(f * (1 + 0x1p-40))); \
    *out++ = __hisnan(a.y) ? 0 : view<unsigned>(__high2float(a));                            \
    *out++ = pair(__floats2##name##2_rn(f, 1 - f));                                          \
    *out++ = bits(__float2##name##_rn(f)), *out++ = bits(__float2##name##_rz(f));            \
    *out++ = bits(__float2##name##_ru(f)), *out++ = bits(__float2##name##_rd(f));            \
    INTEGERS(name, rn);                                                                      \
  }

__host__ __device__ void row(const unsigned *in, unsigned *out) {
  float f = view<float>(in[3]);
  FUNCTIONS(__half, half)
  FUNCTIONS(__nv_bfloat16, bfloat16)
  INTEGERS(half, rz), INTEGERS(half, ru), INTEGERS(half, rd);
}

#ifdef __CUDA_ARCH__
extern "C" __global__ void k(const unsigned *in, unsigned *out) {
  int item = blockIdx.x * blockDim.x + threadIdx.x;
  row(in + 4 * item, out + ROW * item);
}
#else
int main() {
  for (unsigned in[4]; fread(in, sizeof in, 1, stdin);) {
    unsigned out[ROW] = {};
    row(in, out);
    fwrite(out, sizeof out, 1, stdout);
  }
}
#endif
