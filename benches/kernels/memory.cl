// The builtins of OpenCL C 1.2 that are not functions of numbers. Oclgrind gives the right answer.
// A launch has 2 x 3 groups of 4 x 2 work-items.
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

int item(void) {
  return (get_global_id(1) - get_global_offset(1)) * 8 + get_global_id(0) - get_global_offset(0);
}

kernel void ids(global const int *in, global int *out) {
  out += item() * 24;
  *out++ = get_work_dim();
  for (uint d = 0; d < 3; d++) {
    *out++ = get_global_id(d), *out++ = get_global_size(d), *out++ = get_global_offset(d);
    *out++ = get_local_id(d), *out++ = get_local_size(d);
    *out++ = get_group_id(d), *out++ = get_num_groups(d);
  }
}

kernel void copies(global const int *in, global int *out) {
  local int plain[21];
  local short3 triples[10];
  int group = get_group_id(1) * 2 + get_group_id(0);
  event_t events[2];
  prefetch(in, 64);
  events[0] = async_work_group_copy(plain, in + group, 21, 0);
  events[1] = async_work_group_strided_copy(triples, (global const short3 *)in + group, 10, 3, 0);
  wait_group_events(2, events);
  out[item()] = plain[20 - item() % 21] + triples[item() % 10].z;
  event_t done = async_work_group_strided_copy(out + 64 + 64 * group, plain, 21, 2, 0);
  async_work_group_copy(out + 512 + 32 * group, plain, 5, done);
  wait_group_events(1, &done);
}

kernel void halves(global const int *in, global int *out) {
  int i = item();
  float3 packed = vload_half3(i, (global const half *)in), aligned = vloada_half3(i, (global const half *)in);
  vstore_half3(isnan(packed) ? 1.0f : packed, i, (global half *)out);
  vstorea_half3_rtp(isnan(aligned) ? 1.0f : aligned * 0.3f, i, (global half *)(out + 128));
  vstorea_half8(convert_float8(vload8(i, in + 1) >> 18), i, (global half *)(out + 256));
  vstore3(vload3(i, (global const char *)in + 1), i, (global char *)(out + 512) + 1);
}

#define ATOMICS(prefix, T, cell)                                                         \
  prefix##add(cell, (T)x), prefix##sub(cell + 1, (T)x), prefix##inc(cell + 2);           \
  prefix##dec(cell + 3), prefix##min(cell + 4, (T)x), prefix##max(cell + 5, (T)x);       \
  prefix##or(cell + 6, (T)x & 0x1234), prefix##and(cell + 7, (T)x | 0xff0), prefix##xor(cell + 8, (T)x); \
  prefix##add(cell + 9, prefix##xchg(cell + 10, (T)5));                                  \
  prefix##add(cell + 11, (T)(prefix##cmpxchg(cell + 12, (T)0, (T)9) == 0))

kernel void atomics(global const int *in, global int *out) {
  int x = in[item()];
  ATOMICS(atomic_, int, out);
  ATOMICS(atomic_, uint, (global uint *)out + 16);
  mem_fence(CLK_GLOBAL_MEM_FENCE), read_mem_fence(CLK_GLOBAL_MEM_FENCE), write_mem_fence(CLK_GLOBAL_MEM_FENCE);
  ATOMICS(atom_, long, (global long *)out + 16);
  ATOMICS(atom_, ulong, (global ulong *)out + 32);
  atomic_add(out + 128, (int)atomic_xchg((global float *)out + 129, 2.0f));
}

kernel void prints(global const int *in, global int *out) {
  if (item() > 0)
    return;
  int4 x = vload4(0, in);
  printf("%d%% %5.2f %s %c %#x %ld\n", x.x, x.y * 1e-6f, "text", 'c', x.z, (long)x.w << 20);
  printf("%v4hld|%#v2hhx|%v2hd|%v2lu\n", x, convert_uchar2(x.lo), convert_short2(x.hi), convert_ulong2(x.odd));
  printf("%+.1v4hlf|%v2le\n", convert_float4(x >> 20), convert_double2(x.lo));
}
