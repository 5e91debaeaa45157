// Times two versions of one piece of code in turn, and keeps the best round of each.
#include <stdio.h>
#include <time.h>

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

// Prints the name, and the nanoseconds for one run of each version.
#define RACE(name, repeats, before, after) \
  do { \
    double best[2] = {1e9, 1e9}; \
    for (int round = 0; round < 80; round++) { \
      double start = seconds(); \
      if (round % 2 == 0) for (int i = 0; i < (repeats); i++) before; \
      else for (int i = 0; i < (repeats); i++) after; \
      double time = (seconds() - start) / (repeats); \
      if (time < best[round % 2]) best[round % 2] = time; \
    } \
    printf("%s %.3f %.3f\n", name, best[0] * 1e9, best[1] * 1e9); \
  } while (0)
