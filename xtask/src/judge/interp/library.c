// Prints what the C library and some less common instructions give, for comparison with native code.
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EACH(item, list) for (__typeof__(&*list) item = list; item < list + sizeof list / sizeof *list; item++)

// Not constant, so that the optimiser leaves the calls.
double reals[] = {0.0, -0.0, 1.0, 0.5, 2.5, -1234.56789, 1e-5, 99999.96, 1e15, 1e100, 4.9e-324, INFINITY};
long long integers[] = {0, 1, -1, 255, 70000, INT_MIN, LLONG_MIN};
const char *real_formats[] = {"%f", "%.0f", "%#.0f", "%+12.3f", "%-12.3e|", "%E", "%g", "%#g", "%.14g", "% 08.2G", "%.0g", "%a", "%.2a", "%.0A"};
const char *int_formats[] = {"%d", "%5d", "%-5d|", "%05d", "%+.3d", "%.0d", "%u", "%#x", "%#08X", "%#o", "%hhd", "%hu", "% i"};
const char *texts[] = {"", "  42x", "-0x1F", "0x", "017", "99999999999999999999", "-.5e1z", "1e", "0x1.8p-1", "iNf", "1.7976931348623159e308", "abc"};

struct large {
  long parts[5];
};

static double sum(int count, ...) {
  va_list list, again;
  va_start(list, count);
  va_copy(again, list);
  double total = va_arg(again, int);
  while (count--) {
    total += va_arg(list, int);
    total += va_arg(list, double);
  }
  total += va_arg(list, struct large).parts[4];
  total += va_arg(list, long double);
  va_end(again);
  va_end(list);
  return total;
}

static void say(const char *format, ...) {
  char line[8];
  va_list list;
  va_start(list, format);
  int length = vsnprintf(line, sizeof line, format, list);
  va_end(list);
  printf("%d %s\n", length, line);
}

static jmp_buf back;
static void leave(int depth) { depth ? leave(depth - 1) : longjmp(back, 0); }
static int constructed;
__attribute__((constructor)) static void construct(void) { constructed = integers[1]; }

typedef short shorts __attribute__((vector_size(16)));

int main(int count, char **words) {
  EACH(format, real_formats) EACH(value, reals) printf(*format, *value), putchar('\n');
  EACH(format, int_formats) EACH(value, integers) printf(*format, (int)*value), putchar('\n');
  EACH(value, integers) printf("%lld %llx %zu %*d|%-*.*s|%c%%\n", *value, *value, (size_t)*value, -4, 7, 6, 2, "xyz", 'q');
  EACH(text, texts) {
    char *end, *real_end, *base_end, copy[40];
    long number = strtol(*text, &end, 0);
    unsigned long hex = strtoul(*text, &base_end, 16);
    double real = strtod(*text, &real_end);
    printf("%ld %td %lu %td %a %td\n", number, end - *text, hex, base_end - *text, real, real_end - *text);
    strcat(strncpy(copy, *text, 30), "0x");
    printf("%zu %zu %zu %s %s %s %d %d\n", strlen(copy), strspn(copy, " -9"), strcspn(copy, "1x"), strchr(copy, '0'), strrchr(copy, 'x'),
           strstr(copy, "0x"), strcmp(copy, texts[2]) < 0, memcmp(copy, texts[4], 2) > 0);
  }
  for (int c = -1; c < 130; c += count) printf("%d%d%d%d%d%d %d\n", !isalpha(c), !isspace(c), !ispunct(c), !isxdigit(c), !iscntrl(c), !isprint(c), toupper(c));
  EACH(value, reals) {
    int exponent;
    double whole, fraction = frexp(*value, &exponent), part = modf(*value, &whole), safe = fmin(fabs(*value), 1e9);
    printf("%a %d %a %a %a %a %a %a %a\n", fraction, exponent, part, whole, floor(*value), round(*value), rint(*value), fmod(safe, 0.75), ldexp(*value, -3));
    printf("%a %a %a %.9g\n", sqrt(safe), (double)(sqrtl(safe) / 3), (double)(_Float16)fmin(safe, 6e4), pow(safe, 0.3) + sin(safe));
  }
  printf("%f\n", sum(2, 1, 2.5, 3, 4.5, (struct large){{1, 2, 3, 4, 5}}, 0.25L));
  say("%s-%d-%.1f", "abc", 12, 3.0);
  volatile int jumps = 0;
  if (setjmp(back) < 2 && ++jumps < 3) leave(5);
  atomic_int shared = 6;
  int expected = 7, before = atomic_fetch_xor(&shared, count), swapped = atomic_compare_exchange_strong(&shared, &expected, 9);
  __int128 wide = (__int128)integers[6] * integers[4] / 7;
  shorts lanes = (shorts){1, -2, 3, 4, 5, 6, 7, 8} * (short)integers[4] >> 2;
  int sized[count + 3], product;
  int overflowed = __builtin_mul_overflow((int)integers[4], (int)integers[4], &product);
  sized[count] = lanes[count];
  printf("%d %d %d %d %llx %d %d %d %d\n", jumps, before, swapped, shared, (long long)(wide >> 40), sized[1], overflowed, product, constructed);
  return words[count] != NULL;
}
