// Ten plain loops over interleaved data. Each handles n records, from `in` to `out`.
#include <stdint.h>
#define LOOP(name, In, Out) void name(Out *restrict out, const In *restrict in, int n)
#define EACH for (int i = 0; i < n; i++)
typedef uint8_t u8;
typedef int16_t s16;

LOOP(rgb_to_grey, u8, u8) { EACH out[i] = (77 * in[3*i] + 150 * in[3*i+1] + 29 * in[3*i+2]) >> 8; }
LOOP(rgba_to_grey, u8, u8) { EACH out[i] = (77 * in[4*i] + 150 * in[4*i+1] + 29 * in[4*i+2]) >> 8; }
LOOP(rgb_to_bgr, u8, u8) { EACH { out[3*i] = in[3*i+2]; out[3*i+1] = in[3*i+1]; out[3*i+2] = in[3*i]; } }
LOOP(rgba_to_bgra, u8, u8) {
  EACH { out[4*i] = in[4*i+2]; out[4*i+1] = in[4*i+1]; out[4*i+2] = in[4*i]; out[4*i+3] = in[4*i+3]; }
}
LOOP(planar_to_rgb, u8, u8) { EACH { out[3*i] = in[i]; out[3*i+1] = in[n+i]; out[3*i+2] = in[2*n+i]; } }
LOOP(stereo_to_mono, s16, s16) { EACH out[i] = (in[2*i] + in[2*i+1]) >> 1; }
LOOP(surround_to_stereo, float, float) {
  EACH {
    const float *frame = in + 6 * i, middle = 0.7f * frame[2] + 0.5f * frame[3];
    out[2*i] = frame[0] + middle + 0.7f * frame[4];
    out[2*i+1] = frame[1] + middle + 0.7f * frame[5];
  }
}
LOOP(planar_to_surround, s16, s16) { EACH for (int c = 0; c < 6; c++) out[6*i+c] = in[c*n+i]; }
LOOP(complex_product, float, float) {
  const float *a = in, *b = in + 2 * n;
  EACH { out[2*i] = a[2*i] * b[2*i] - a[2*i+1] * b[2*i+1]; out[2*i+1] = a[2*i] * b[2*i+1] + a[2*i+1] * b[2*i]; }
}
LOOP(xyz_squared_length, float, float) { EACH out[i] = in[3*i] * in[3*i] + in[3*i+1] * in[3*i+1] + in[3*i+2] * in[3*i+2]; }
