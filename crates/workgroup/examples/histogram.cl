// Each group counts 64 bytes for each work-item in local memory, and adds that to the total.
kernel void histogram(global const uchar *bytes, global uint *total, local uint *counts) {
  size_t me = get_local_id(0), size = get_local_size(0);
  for (size_t bin = me; bin < 256; bin += size)
    counts[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (size_t row = 0; row < 64; row++)
    atomic_inc(&counts[bytes[(get_group_id(0) * 64 + row) * size + me]]);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (size_t bin = me; bin < 256; bin += size)
    atomic_add(&total[bin], counts[bin]);
}
