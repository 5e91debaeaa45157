/* Compresses and restores 64 KiB at three levels, with no C library but runtime.c. */
#include "zlib.h"

int printf(const char *format, ...);
int memcmp(const void *left, const void *right, __SIZE_TYPE__ n);

enum { SIZE = 1 << 16 };
static unsigned char input[SIZE], packed[2 * SIZE], output[SIZE];
static _Alignas(8) unsigned char heap[1 << 19];
static unsigned heap_used;

static void *allocate(void *opaque, unsigned items, unsigned size) {
  void *block = heap + heap_used;
  heap_used += (items * size + 7) & ~7u;
  return heap_used <= sizeof heap ? block : 0;
}

static void release(void *opaque, void *block) {}

static z_stream stream(unsigned char *in, unsigned in_size, unsigned char *out, unsigned out_size) {
  heap_used = 0;
  return (z_stream){.next_in = in, .avail_in = in_size, .next_out = out, .avail_out = out_size,
                    .zalloc = allocate, .zfree = release};
}

int main(void) {
  unsigned x = 1;
  for (int i = 0; i < SIZE; i++) {
    x = x * 1103515245u + 12345u;
    input[i] = i > 300 && x >> 29 ? input[i - 300 + (i >> 9 & 63)] : 'a' + (x >> 16) % 26;
  }
  for (int level = 1; level <= 9; level += 4) {
    z_stream z = stream(input, SIZE, packed, sizeof packed);
    if (deflateInit(&z, level) != Z_OK || deflate(&z, Z_FINISH) != Z_STREAM_END) return 1;
    unsigned size = z.total_out;
    z = stream(packed, size, output, SIZE);
    if (inflateInit(&z) != Z_OK || inflate(&z, Z_FINISH) != Z_STREAM_END) return 2;
    if (z.total_out != SIZE || memcmp(input, output, SIZE)) return 3;
    printf("level %d: %u bytes, crc32 %lx\n", level, size, crc32(0, packed, size));
  }
  return 0;
}
