// CUDA's device functions, beside the values that its programming guide gives them.
// A launch has blocks of 11 x 4 threads, so that the last warp is not full.
#include "check.h"

extern "C" __global__ void warps(int *report) {
  dim3 size = blockDim;
  int me = threadIdx.y * size.x + threadIdx.x, lane = me % 32, first = me - lane;
  int lanes = first ? 12 : 32;
  unsigned mask = first ? 0xfff : ~0u;
  CHECK(gridDim.x == 2 && gridDim.z == 1 && size.y == 4 && blockIdx.y == 0);
  CHECK(__shfl_sync(mask, me, 5) == first + 5);
  CHECK(__shfl_sync(mask, me * 0.5, 6, 4) == (me / 4 * 4 + 2) * 0.5);
  CHECK(__shfl_up_sync(mask, me, 3) == (lane < 3 ? me : me - 3));
  CHECK(__shfl_up_sync(mask, me, 1, 4) == (lane % 4 ? me - 1 : me));
  CHECK(__shfl_down_sync(mask, (long long)me << 31, 1, 4) == (long long)(lane % 4 == 3 ? me : me + 1) << 31);
  CHECK(__shfl_xor_sync(mask, (float)me, 2) == (me ^ 2));
  CHECK(__ballot_sync(mask, lane % 3 == 0) == (0x49249249 & mask));
  CHECK(__all_sync(mask, me < 40) == !first && __any_sync(mask, me == 40) == !!first);
  CHECK(__match_any_sync(mask, lane / 4) == 15u << lane / 4 * 4);
  CHECK(__reduce_add_sync(mask, lane) == lanes * (lanes - 1) / 2);
  __syncwarp(mask);
  if (lane % 2)
    CHECK(__ballot_sync(mask & 0xaaaaaaaa, lane > 2) == (mask & 0xaaaaaaa8));
  else
    CHECK(__shfl_sync(mask & 0x55555555, me, 2) == first + 2);
}

extern "C" __global__ void blocks(int *report) {
  __shared__ unsigned wrapped, top;
  __shared__ float sum;
  int me = threadIdx.y * blockDim.x + threadIdx.x;
  if (me == 0) wrapped = top = sum = 0;
  CHECK(__syncthreads_count(me % 4 == 1) == 11);
  atomicInc(&wrapped, 9), atomicMax(&top, me - 1u), atomicAdd(&sum, 0.5f);
  __threadfence_block(), __threadfence();
  CHECK(__syncthreads_and(me < 44) && !__syncthreads_and(me != 43));
  CHECK(__syncthreads_or(me == 43) && !__syncthreads_or(me > 43));
  CHECK(wrapped == 4 && top == ~0u && sum == 22);
}

__device__ bool near(double x, double wanted) { return fabs(x - wanted) <= 1e-15 * fabs(wanted); }

extern "C" __global__ void numbers(int *report) {
  // The compiler doesn't know these.
  int one = gridDim.z, exponent;
  float tiny = 0x1p-40f * one, up = 1 + 0x1p-23f, down = 1 - 0x1p-24f, s, c;
  CHECK(__fadd_ru(1, tiny) == up && __fadd_rd(1, tiny) == 1 && __fadd_rn(1, tiny) == 1);
  CHECK(__fsub_rz(1, tiny * tiny) == down && __fsub_ru(1, tiny * tiny) == 1);
  CHECK(__float_as_uint(__fsub_rd(one, 1)) == 0x80000000 && __float_as_uint(__fsub_ru(one, 1)) == 0);
  CHECK(__fmul_ru(up * one, up) == 1 + 0x3p-23f && __fmul_rz(0x1p127f, 2 * one) == 0x1.fffffep127f);
  CHECK(__fmaf_ru(tiny, tiny, 1) == up && __fmaf_rd(tiny, -tiny, 1) == down);
  CHECK(__fdiv_rd(one, 3) == 0x1.555554p-2f && __frcp_ru(3 * one) == 0x1.555556p-2f);
  CHECK(__fsqrt_rz(2 * one) == 0x1.6a09e6p0f && __fsqrt_ru(2 * one) == 0x1.6a09e8p0f);
  CHECK(__float2int_rn(2.5f * one) == 2 && __float2int_rd(-tiny) == -1 && __float2uint_rz(-3.0f * one) == 0);
  CHECK(__int2float_ru(0x1000000 + one) == 0x1000002 && __uint2float_rz(-one) == 0x1.fffffep31f);
  CHECK(__double2float_rd(-1e-300 * one) == -0x1p-149f && __saturatef(one * 3) == 1);
  CHECK(__clz(one) == 31 && __clzll(one - 1) == 64 && __ffs(8 * one) == 4 && __ffsll(one - 1) == 0);
  CHECK(__popcll(-one) == 64 && __brev(3 * one) == 0xc0000000 && abs(-one) == 1);
  CHECK(__mul24(0x7fffffff, 2 * one) == -2 && __umul24(0x1000003, 2 * one) == 6);
  CHECK(__mulhi(-one, 5) == -1 && __umulhi(-one, 5) == 4 && min(-one, threadIdx.z) == 0);
  CHECK(__byte_perm(0x33221100, 0x77665544, 0x05f2 * one) == 0x00557722);
  CHECK(fminf(one, nextafterf(2, 0) * (tiny - tiny) / 0) == 1 && isinf(logf(one - 1)));
  CHECK(frexp(24.0 * one, &exponent) == 0.75 && exponent == 5 && ldexpf(3, 4 * one) == 48);
  CHECK(modff(2.25f * one, &s) == 0.25f && s == 2 && nearbyint(3.5 * one) == 4);
  CHECK((sincosf(one, &s, &c), s == 0.84147098f && c == 0.54030228f));
  CHECK(erff(one) == 0.84270079f && rsqrtf(4 * one) == 0.5f && rcbrt(8.0 * one) == 0.5);
  CHECK(near(erfinv(0.5 * one), 0.4769362762044699) && near(erfinv(-1e-20 * one), -8.86226925452758e-21));
  CHECK(near(erfcinv(erfc(20.0 * one)), 20) && near(erfcinv(1.5 * one), -0.4769362762044699));
  CHECK(near(normcdfinv(0.975 * one), 1.959963984540054) && near(normcdf(1.0 * one), 0.8413447460685429));
  CHECK(isinf(erfinvf(one)) && isnan(erfinvf(2 * one)) && erfinvf(one - 1) == 0);
}

extern "C" __global__ void prints(int *report) {
  if (threadIdx.x + threadIdx.y + blockIdx.x == 0)
    CHECK(printf("%d %5.2f %s %c %lld%%\n", -1, 0.5f, "text", 'c', 1ll << 40) == 5);
}
