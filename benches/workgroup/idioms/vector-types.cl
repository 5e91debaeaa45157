// The same polynomial on scalars and on vectors of four.
#define POLY(T) int i = get_global_id(0); T x = in[i], y = x; \
  _Pragma("unroll") for (int k = 0; k < 64; k++) y = y * x + 0.25f; out[i] = y;
kernel void scalar(global const float *in, global float *out) { POLY(float) }
kernel void four(global const float4 *in, global float4 *out) { POLY(float4) }
