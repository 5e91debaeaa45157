// A uniform loop, with and without a bounds test around it.
kernel void plain(global const float *m, global const float *w, global float *out, int n, int rows) {
  int i = get_global_id(0);
  float acc = 0;
  for (int r = 0; r < rows; r++) acc += m[r * n + i] * w[r];
  out[i] = acc;
}
kernel void guarded(global const float *m, global const float *w, global float *out, int n, int rows) {
  int i = get_global_id(0);
  if (i >= n) return;
  float acc = 0;
  for (int r = 0; r < rows; r++) acc += m[r * n + i] * w[r];
  out[i] = acc;
}
