// Without an initial value for `live`, clang shares the last store between two sides of a barrier.
#define BODY(INIT)                                              \
  local int cur[256], next[256];                                \
  int me = get_local_id(0), g = get_global_id(0);               \
  cur[me] = in[g];                                              \
  barrier(CLK_LOCAL_MEM_FENCE);                                 \
  bool live INIT;                                               \
  for (int s = 0; s < steps; s++) {                             \
    live = me > s && me < 255 - s;                              \
    if (live) next[me] = cur[me - 1] + cur[me + 1] & 1023;      \
    barrier(CLK_LOCAL_MEM_FENCE);                               \
    if (s == steps - 1) break;                                  \
    if (live) cur[me] = next[me];                               \
    barrier(CLK_LOCAL_MEM_FENCE);                               \
  }                                                             \
  if (live) out[g] = next[me];
kernel void unset(global const int *in, global int *out, int steps) { BODY() }
kernel void set(global const int *in, global int *out, int steps) { BODY(= false) }
