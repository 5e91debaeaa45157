// Values that the specification prescribes, and that neither PoCL nor Oclgrind can vouch for.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#include "check.h"

#define SAME(x, wanted) CHECK(as_ulong((double)(x)) == as_ulong((double)(wanted)))
#define ZEROS(T)                                                                        \
  {                                                                                     \
    T whole, n = 2 * get_local_id(0) + 2, zero = n - n;                                 \
    SAME(sinpi(n), 0.0), SAME(sinpi(n + 1), 0.0), SAME(sinpi(-n - 1), -0.0);            \
    SAME(cospi(n + (T)0.5), 0.0), SAME(cospi(n - (T)0.5), 0.0), SAME(cospi(n + 1), -1); \
    SAME(tanpi(n), 0.0), SAME(tanpi(-n), -0.0), SAME(tanpi(n + 1), -0.0);               \
    SAME(tanpi(-n - 1), 0.0), SAME(tanpi(-zero), -0.0);                                 \
    SAME(tanpi(n + (T)0.5), INFINITY), SAME(tanpi(n - (T)0.5), -INFINITY);              \
    SAME(fract(-zero, &whole), -0.0), SAME(whole, -0.0);                                \
  }

kernel void zeros(global int *report) { ZEROS(half) ZEROS(float) ZEROS(double) }

kernel void halves(global int *report) {
  int unit = get_num_groups(1);
  half one = unit, whole;
  SAME(nextafter(one, (half)2), 1 + 0x1p-10), SAME(nextafter(one - one, -one), -0x1p-24);
  SAME(fract(one * -0x1p-20h, &whole), 1 - 0x1p-11), SAME(whole, -1);
  // Rounding this to a float first would make it a tie.
  SAME(fma(one + 0x1p-10h, 1.5h, -0x1p-24h), 1.5 + 0x1p-10);
  CHECK(isnormal(one * 0x1p-14h) && !isnormal(one * 0x1p-15h) && isnan(nan((ushort)unit)));
  CHECK(all(isless((half2)(one, 3), (half2)2) == (short2)(-1, 0)) && signbit(-one));
  SAME(convert_half_rtp(2048 + unit), 2050), SAME(convert_half_rtn(-2048 - unit), -2050);
  SAME(convert_half_rtz((ulong)-unit), 65504), SAME(convert_half(65520L * unit), INFINITY);
  SAME(convert_half_rtp(1e-300 * unit), 0x1p-24), SAME(convert_half(1 + 0x1.00000001p-11 * unit), 1 + 0x1p-10);
}
