// The driver of xtask/corpus/pixels.py. Usage: driver LLC.so OURS.so. For each case it prints the
// least ticks in ROUNDS rounds of NAME_C in each library, and of NAME_AVX2 (0 if there is none). It
// fails if the first two write different bytes.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined __x86_64__
#include <x86intrin.h>
static unsigned long now(void) { return _mm_lfence(), __rdtsc(); }
// Random bytes would stall on subnormal floats.
static void flush_subnormals(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }
#else
static unsigned long now(void) { return 0; }
static void flush_subnormals(void) {}
#endif

enum { WIDTH = 1280, SLOT = 81920 + 576, SLOTS = 10 };
static _Alignas(4096) unsigned char seed[SLOTS * SLOT], memory[SLOTS * SLOT], expected[SLOTS * SLOT];
#define BUFFER(n) (long)(memory + (n) * SLOT)

typedef void row(long, long, long, long, long, long, long, long, long, long);
static void call(row *f, const long *a) { f(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]); }

static void measure(const char *name, row *versions[3], const long *arguments) {
  for (int k = 0; k < 2; k++) {
    memcpy(expected, memory, sizeof memory);
    memcpy(memory, seed, sizeof memory);
    call(versions[k], arguments);
  }
  if (memcmp(expected, memory, sizeof memory)) exit(!!fprintf(stderr, "%s writes other bytes\n", name));

  unsigned long best[3] = {0};
  for (int round = 0; round < ROUNDS; round++)
    for (int k = 0; k < 3 && versions[k]; k++) {
      call(versions[k], arguments);
      unsigned long start = now();
      for (int i = 0; i < 16; i++) call(versions[k], arguments);
      unsigned long ticks = now() - start;
      if (!round || ticks < best[k]) best[k] = ticks;
    }
  printf("%s %lu %lu %lu\n", name, best[0], best[1], best[2]);
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  void *library = dlopen(argv[1], RTLD_LAZY), *ours = dlopen(argv[2], RTLD_LAZY);
  if (!library || !ours) return !!fprintf(stderr, "%s\n", dlerror());
  flush_subnormals();
  for (size_t i = 0; i < sizeof seed; i++) seed[i] = rand() >> 8;
#define CASE(name, ...)                                                                                     \
  measure(#name, (row *[]){dlsym(library, #name "_C"), dlsym(ours, #name "_C"), dlsym(library, #name "_AVX2")}, \
          (long[10]){__VA_ARGS__});
#include "cases.h"
}
