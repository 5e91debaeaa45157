// Checks that the loops of loops.c give the same bytes with our pass (`our_...`) as without, for
// many lengths. With an argument, also times them.
#include <stdlib.h>
#include <string.h>
#include "race.h"

#define LOOPS \
  LOOP(rgb_to_grey) LOOP(rgba_to_grey) LOOP(rgb_to_bgr) LOOP(rgba_to_bgra) LOOP(planar_to_rgb) \
  LOOP(stereo_to_mono) LOOP(surround_to_stereo) LOOP(planar_to_surround) LOOP(complex_product) \
  LOOP(xyz_squared_length)
#define LOOP(name) void name(void *, const void *, int), our_##name(void *, const void *, int);
LOOPS
#undef LOOP

// The records of the timed runs fit the first-level cache.
enum { RECORDS = 768, FLOATS = 6 * RECORDS };
static _Alignas(64) float in[FLOATS], out[2][FLOATS];

int main(int count, char **arguments) {
  (void)arguments;
  for (int i = 0; i < FLOATS; i++) in[i] = rand() % 9973 / 9973.0f - 0.5f;
#define LOOP(name) \
  for (int n = 0; n < 300; n++) { \
    memset(out, 0, sizeof out); \
    name(out[0], in, n); \
    our_##name(out[1], in, n); \
    if (memcmp(out[0], out[1], sizeof out[0])) return fprintf(stderr, #name " differs for %d records\n", n), 1; \
  } \
  if (count > 1) RACE(#name, 1000, name(out[0], in, RECORDS), our_##name(out[0], in, RECORDS));
  LOOPS
}
