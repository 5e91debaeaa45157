// Loops that clang vectorises for AArch64 with no interleaved load that LLVM can lower: the first
// with a load that stops one byte short, the others with one scalar load for each lane.
typedef unsigned char u8;
#define SUM(factor, terms) \
  void sum##factor(u8 *restrict out, const u8 *restrict in, long n) { \
    for (long i = 0; i < n; i++) { \
      const u8 *r = in + factor * i; \
      out[i] = (terms) >> 6; \
    } \
  }

SUM(4, 3 * r[0] + 5 * r[1] + 7 * r[2])
SUM(6, 3 * r[0] + 5 * r[1] + 7 * r[2] + 9 * r[3] + 11 * r[4] + 13 * r[5])
SUM(7, 3 * r[0] + 5 * r[1] + 7 * r[2] + 9 * r[3] + 11 * r[4] + 13 * r[5] + r[6])
SUM(8, 3 * r[0] + 5 * r[1] + 7 * r[2] + 9 * r[3] + 11 * r[4] + 13 * r[5] + r[6] + 2 * r[7])
