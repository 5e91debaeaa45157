// Three plain loop nests with `int` indices, for strength reduction. `main` runs each once and
// prints a checksum, and the instructions and multiplications that `count` was told of.
#include <stdio.h>

void matmul(double *c, const double *a, const double *b, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

void stencil(double *out, const double *in, int height, int width) {
  for (int y = 1; y < height - 1; y++)
    for (int x = 1; x < width - 1; x++)
      out[y * width + x] = in[(y - 1) * width + x] + in[(y + 1) * width + x] +
                           in[y * width + x - 1] + in[y * width + x + 1];
}

void strided_copy(double *to, const double *from, int n, int to_stride, int from_stride) {
  for (int i = 0; i < n; i++) to[i * to_stride] = from[i * from_stride];
}

enum { N = 64 };
static double a[N * N], b[N * N], c[N * N];
static long instructions, multiplications;

void count(int all, int products) {
  instructions += all;
  multiplications += products;
}

static void report(const char *name) {
  double checksum = 0;
  for (int i = 0; i < N * N; i++) checksum += c[i] * (i % 7 + 1);
  printf("%s %.0f %ld %ld\n", name, checksum, instructions, multiplications);
  instructions = multiplications = 0;
}

int main(void) {
  for (int i = 0; i < N * N; i++) a[i] = i % 13, b[i] = i % 11;
  matmul(c, a, b, N);
  report("matmul");
  stencil(c, a, N, N);
  report("stencil");
  strided_copy(c, b, 1000, 3, 4);
  report("strided_copy");
}
