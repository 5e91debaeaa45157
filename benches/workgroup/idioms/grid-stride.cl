// The same work with a loop over the grid, and with one work-item for each element.
kernel void stride(global const float *in, global float *out, int n) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) out[i] = 2 * in[i] + 1;
}
kernel void flat(global const float *in, global float *out, int n) {
  int i = get_global_id(0);
  if (i < n) out[i] = 2 * in[i] + 1;
}
