// Calls the interleaved loops of the corpus module aarch64-O3.ll, and prints a hash of what each
// wrote for many lengths.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void grey(void *, const void *, int), swap4(void *, const void *, int);
void zip(void *, const void *, const void *, int), cmul(void *, const void *, const void *, int);

static float a[512], b[512], out[512];

#define HASH(call) \
  do { \
    unsigned hash = 0; \
    for (int n = 0; n < 200; n++) { \
      memset(out, 0, sizeof out); \
      call; \
      for (size_t i = 0; i < sizeof out; i++) hash = hash * 31 + ((unsigned char *)out)[i]; \
    } \
    printf("%s: %08x\n", #call, hash); \
  } while (0)

int main(void) {
  for (int i = 0; i < 512; i++) a[i] = rand() % 9973 / 9973.0f, b[i] = rand() % 9973 / 9973.0f;
  HASH(grey(out, a, n));
  HASH(swap4(out, a, n));
  HASH(zip(out, a, b, n));
  HASH(cmul(out, a, b, n));
}
