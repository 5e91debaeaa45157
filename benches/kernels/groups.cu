// Cooperative groups, whose block holds an unused address that inline PTX computes.
#include <cooperative_groups.h>

#include "check.h"

extern "C" __global__ void groups(int *report) {
  __shared__ int ranks[44];
  auto block = cooperative_groups::this_thread_block();
  int me = block.thread_rank();
  ranks[me] = me;
  block.sync();
  CHECK(ranks[43 - me] == 43 - me);
  CHECK(cooperative_groups::tiled_partition<4>(block).shfl_xor(me, 1) == (me ^ 1));
}
