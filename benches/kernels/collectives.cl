// The builtins of OpenCL C 2.0, each beside a plain loop that computes the same.
// A launch has groups of 11 x 4 work-items, so that the last sub-group is not full.
#include "check.h"

int value(int item) { return (item * 37 + 11) % 101 - 50; }

#define COMBINE(scope, T, name, op, identity, first, end)                \
  {                                                                      \
    T all = identity, before = identity, mine = value(me);               \
    for (int other = first; other < end; other++) {                      \
      before = other == me ? all : before;                               \
      all = op(all, (T)value(other));                                    \
    }                                                                    \
    CHECK(scope##_reduce_##name(mine) == all);                           \
    CHECK(scope##_scan_exclusive_##name(mine) == before);                \
    CHECK(scope##_scan_inclusive_##name(mine) == op(before, mine));      \
  }
#define ADD(a, b) ((a) + (b))
#define COLLECTIVES(scope, first, end)                                   \
  COMBINE(scope, int, add, ADD, 0, first, end)                           \
  COMBINE(scope, uint, min, min, UINT_MAX, first, end)                   \
  COMBINE(scope, long, max, max, LONG_MIN, first, end)                   \
  COMBINE(scope, float, min, fmin, INFINITY, first, end)                 \
  COMBINE(scope, double, add, ADD, 0, first, end)                        \
  CHECK(scope##_all(me >= first) && !scope##_all(me != first + 1));      \
  CHECK(scope##_any(me == end - 1) && !scope##_any(me >= end));          \
  CHECK(scope##_broadcast(value(me), 2) == value(first + 2))

kernel void groups(global int *report) {
  int me = get_local_linear_id();
  CHECK(me == get_local_id(1) * 11 + get_local_id(0));
  CHECK(get_global_linear_id() == get_global_id(1) * get_global_size(0) + get_global_id(0));
  CHECK(get_local_size(3) == 1 && get_local_id(me + 3) == 0 && get_enqueued_local_size(1) == 4);
  CHECK(work_group_broadcast(me, 3, 2) == 25 && work_group_broadcast(me, 1, 1, 0) == 12);
  COLLECTIVES(work_group, 0, 44);
}

void sub_groups(global int *report, int size) {
  int me = get_local_linear_id(), lane = me % size, first = me - lane, end = min(first + size, 44);
  CHECK(get_max_sub_group_size() == size && get_sub_group_size() == end - first);
  CHECK(get_sub_group_id() == me / size && get_sub_group_local_id() == lane);
  CHECK(get_num_sub_groups() == (43 + size) / size);
  CHECK(sub_group_shuffle(me, 3 - lane % 4) == first + 3 - lane % 4);
  CHECK(sub_group_shuffle_xor(me, 1) == (me ^ 1));
  CHECK((sub_group_shuffle_up(me, 2) == me - 2) | (lane < 2));
  CHECK((sub_group_shuffle_down(me, 2) == me + 2) | (me + 2 >= end));
  CHECK(all(sub_group_broadcast((float8)(me) + (float8)(0, 1, 2, 3, 4, 5, 6, 7), 1).s07 == (float2)(first + 1, first + 8)));
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  COLLECTIVES(sub_group, first, end);
  // Sub-groups need not agree on which collectives they reach.
  if (get_sub_group_id() == 1)
    CHECK(sub_group_reduce_add(1) == end - first);
}

kernel void wide(global int *report) { sub_groups(report, 32); }
__attribute__((intel_reqd_sub_group_size(8))) kernel void narrow(global int *report) { sub_groups(report, 8); }

kernel void atomics(global int *report) {
  local atomic_int sum, least;
  local atomic_flag taken;
  int me = get_local_linear_id();
  if (me == 0)
    atomic_init(&sum, 0), atomic_store(&least, 7), atomic_flag_clear(&taken);
  work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
  atomic_fetch_min_explicit(&least, me - 3, memory_order_relaxed, memory_scope_work_group);
  int old = -1;
  while (!atomic_compare_exchange_weak(&sum, &old, old + me))
    ;
  atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_acq_rel, memory_scope_work_group);
  CHECK(work_group_reduce_add((int)!atomic_flag_test_and_set(&taken)) == 1);
  CHECK(atomic_load(&sum) == 43 * 22 && atomic_load_explicit(&least, memory_order_acquire) == -3);
  CHECK(ctz(me * 8 + 4) == 2 && ctz(me & 0) == 32);
  CHECK(dot_acc_sat_4x8packed_ss_int(0x01ff0280, 0x02030480, me) == me + 2 - 3 + 8 + 16384);
  CHECK(dot((uchar4)(255, 1, 2, me), (char4)(-1, 2, 3, 1)) == me - 247);
}
