/* Runs histogram.cl on all cores. In this folder:
 *
 *   clang-22 --target=spir64 -O2 -S -emit-llvm histogram.cl
 *   passwright opt histogram.ll -p 'workgroup<local-size=256>' -o workgroups.ll
 *   clang-22 -O3 -march=native -pthread -I../include launch.c workgroups.ll -lm -o launch
 *   ./launch
 */
#include <passwright.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

passwright_workgroups histogram_workgroups;

enum { GROUPS = 1024, LOCAL_SIZE = 256, BYTES = GROUPS * LOCAL_SIZE * 64 };

static const struct passwright_range range = {1, {GROUPS, 1, 1}, {LOCAL_SIZE, 1, 1}, {0}, NULL};
static uint8_t bytes[BYTES];
static uint32_t total[256];

struct share {
  pthread_t thread;
  uint64_t first, end;
  int status;
};

static void *run(void *argument) {
  struct share *share = argument;
  uint32_t counts[256]; /* Each thread has its own local memory. */
  void *pointers[] = {bytes, total, counts};
  void *args[] = {&pointers[0], &pointers[1], &pointers[2]};
  share->status = histogram_workgroups(args, &range, share->first, share->end);
  return NULL;
}

int main(void) {
  uint32_t expected[256] = {0};
  for (uint32_t i = 0; i < BYTES; i++)
    expected[bytes[i] = i * i >> 13]++;

  long cores = sysconf(_SC_NPROCESSORS_ONLN);
  struct share shares[cores];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 8 << 20);
  for (long i = 0; i < cores; i++) {
    shares[i] = (struct share){.first = GROUPS * i / cores, .end = GROUPS * (i + 1) / cores};
    if (pthread_create(&shares[i].thread, &attributes, run, &shares[i]))
      return 1;
  }
  int wrong = 0;
  for (long i = 0; i < cores; i++) {
    pthread_join(shares[i].thread, NULL);
    wrong |= shares[i].status;
  }

  wrong |= memcmp(total, expected, sizeof total);
  printf("the histogram of %d bytes is %s, on %ld threads\n", BYTES, wrong ? "wrong" : "right", cores);
  return wrong != 0;
}
