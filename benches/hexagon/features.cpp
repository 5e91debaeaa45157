// What zlib, Lua and Csmith lack: HVX, inline assembly, thread-locals and odd names.
typedef int Vector __attribute__((vector_size(128)));
typedef int Pair __attribute__((vector_size(256)));
int work(int), other(int) __asm__("odd name, \"quoted\"; (really");
int table[64];
thread_local int counter;

Pair wide(Pair a, Pair b, Vector *p, int n) {
  for (int i = 0; i < n; i++) p[i] = p[i] > p[i + 1] ? p[i] : p[i + 2] + work(i);
  return a + b;
}

int assembly(int a, int b, int *p) {
  int c = a > b ? a : 7;
  __asm__ volatile("%0 = add(%1, #1) // a, \"b\"\n nop" : "=&r"(a) : "r"(b), "m"(*p) : "r7", "p1", "memory");
  __asm__ goto("// may jump to %l0" :::: out);
  return a + c;
out:
  return other(c);
}

int counted(int a) { return work(a ? counter++ : 300); }

int *address(int a, int *p) { return a > 3 ? &table[5] : a < 0 ? p : nullptr; }
float real(float a, double b) { return a > 1.5f ? 2.25f : b < 0.1 ? a : -0.0f; }
int atomic(int *p, int a) { return __atomic_fetch_add(p, a ? 1000000 : -129, __ATOMIC_SEQ_CST); }

int dispatch(const unsigned char *code, int a) {
  static void *const labels[] = {&&add, &&pick, &&done};
  goto *labels[*code++];
add:
  a += work(a);
  goto *(a ? labels[*code++] : &&done);
pick:
  switch (a) {
  case 0: a = work(3); break;
  case 1: a = other(9); break;
  case 2: a *= 5; break;
  case 3: return 8;
  case 4: a = table[*code]; break;
  case 5: a = -a; break;
  }
  goto *labels[*code++];
done:
  return work(*(int *)__builtin_alloca(a));
}
