// C that makes clang print as much of the language reference as it can, with no headers.
#define SQUARE(x) ((x) * (x))
typedef float floats __attribute__((vector_size(16)));
typedef struct { int tag : 3, rest : 20; long wide[9]; } Large;
enum Huge : unsigned long long { TOP = ~0ull };

_Thread_local int per_thread = 3;
const char text[] = "tab\t quote\" backslash\\ \xff";
__attribute__((used, section("data,placed"), aligned(64))) static int placed = 1;
__attribute__((weak)) int *inside = &placed + 1;
long double extended = -1.1L;
double doubles[] = {0.1, -0.0, 1e300, 5e-324, __builtin_inf(), __builtin_nans("7")};
float singles[] = {0.1f, 1.5f, 1e-45f, __builtin_nanf("3")};
_BitInt(100) wide = -((_BitInt(100))1 << 90);
enum Huge huge = TOP;

__attribute__((constructor)) static void first(void) { per_thread++; }
__attribute__((malloc, alloc_size(1, 2), warn_unused_result)) void *allocate(int, int);
__attribute__((returns_twice)) int twice(void);
__attribute__((cold, noreturn)) void stop(void);

int dispatch(const unsigned char *code) {
  static const void *const table[] = {&&add, &&done};
  static const int offsets[] = {&&add - &&add, &&done - &&add};
  int total = 0;
add:
  total += offsets[*code & 1];
  goto *table[*code++ & 1];
done:
  return total;
}

int assembly(int x, int *p) {
  __asm__ volatile("" : "=r"(x), "+m"(*p) : "0"(x), "i"(4) : "memory");
  __asm__ goto("" : "+r"(x) : : : other);
  return x;
other:
  return -x;
}

int atomics(_Atomic int *p, _Atomic float *f, int expected) {
  __c11_atomic_thread_fence(__ATOMIC_ACQ_REL);
  __c11_atomic_signal_fence(__ATOMIC_SEQ_CST);
  __c11_atomic_compare_exchange_weak(p, &expected, 1, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
  *f += 2;
  return __c11_atomic_fetch_max(p, 3, __ATOMIC_ACQUIRE) + *p;
}

double sum(int count, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, count);
  double sizes[count], total = 0;
  for (int i = 0; i < count; i++) total += sizes[i] = SQUARE(__builtin_va_arg(list, double));
  __builtin_va_end(list);
  return total + sizes[count / 2];
}

Large by_value(Large in, _Complex double z) { in.rest += __real__(z * z); return in; }
floats shuffle(floats a, floats b) { return __builtin_shufflevector(a, b, 0, -1, 5, 2) * b + a; }

void loops(float *restrict out, const float *in, const int *index, int n) {
  __builtin_assume(n > 8);
  in = __builtin_assume_aligned(in, 32);
  __builtin_prefetch(in, 0, 3);
#pragma clang loop vectorize(assume_safety)
  for (int i = 0; i < n; i++)
    if (index[i]) out[i] = in[index[i]] + __builtin_fabsf(in[2 * i + 1]);
#pragma omp parallel for
  for (int i = 0; i < n; i++) __builtin_nontemporal_store(1.0f, &out[i]);
}

int choose(int x) {
  if (__builtin_expect(twice(), 0)) stop();
  if (__builtin_mul_overflow(x, x, &x)) __builtin_trap();
  switch (x) {
  case 1: return 10;
  case 2: return (int)__builtin_object_size(allocate(x, 4), 0);
  case 9: return __builtin_popcount(per_thread);
  default: __attribute__((musttail)) return choose(x - 1);
  }
}
