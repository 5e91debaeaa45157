// Four elementary functions.
kernel void wave(global const float *in, global float *out) {
  int i = get_global_id(0);
  float x = in[i];
  out[i] = exp(-x) * sin(x) + pow(x, 1.7f) + log(x + 1);
}
