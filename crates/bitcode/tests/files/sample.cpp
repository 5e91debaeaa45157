// The source of the `clang-*.bc` files. Each was made with
//   clang-N --target=TRIPLE -c -emit-llvm -g -O1 -fdebug-compilation-dir=. -fno-rtti sample.cpp
// for x86_64-linux-gnu, but that of clang 19 for arm64-apple-macos14, which has the wrapper.

extern "C" __attribute__((weak)) void hook(const char *);

struct Shape {
  virtual int area() const;
};

Shape *make() { return new Shape; }

int sum(const int *items, int count) {
  int total = 0;
  for (int i = 0; i < count; i++) total += items[i] * 3;
  if (hook) hook("summed");
  return total;
}

int pick(int x) {
  asm goto("" : : "r"(x) : : other);
  return 1;
other:
  return 2;
}
