// An inlined callee finds its stack as a call would leave it: aligned, with the arguments above and the red zone below.
//@ inlined: on_stack by_value in_red_zone
//@ build: gcc -O2 pie
//@ build: gcc -O2 nopie strip -fno-omit-frame-pointer
//@ inlined: variadic aligned
//@ build: clang-22 -O2 pie -fno-omit-frame-pointer
//@ build: clang-22 -O2 nopie
//@ inlined: variadic aligned
//@ aarch64: gcc -O2
#include "test.h"
#include <stdarg.h>

#define RARE(condition) __builtin_expect(condition, 0)

volatile long sink;

OPAQUE long on_stack(long a, long b, long c, long d, long e, long f, long g, long h) {
  if (RARE(a < 0)) sink = g - h;
  return a + b + c + d + e + f + 10 * g + 100 * h;
}

struct wide {
  long parts[4];
};

OPAQUE long by_value(struct wide w) { return w.parts[0] + w.parts[3]; }

// It reads the number of vector arguments from a register that other functions do not read.
OPAQUE long variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  double sum = va_arg(list, double);
  sum += va_arg(list, long);
  va_end(list);
  return sum * count;
}

OPAQUE long aligned(long n) {
  typedef long pair __attribute__((vector_size(16)));
  volatile pair spilled = {n, 2};
  return spilled[0] + spilled[1];
}

OPAQUE long in_red_zone(long n) {
  volatile long kept[4] = {n, n + 1, n + 2, n + 3};
  if (RARE(n < 0)) sink = kept[3] * 7;
  return kept[0] + kept[3];
}

OPAQUE long call_on_stack(long n) { return 1 + on_stack(n, 2, 3, 4, 5, 6, 7, 8); }
OPAQUE long call_by_value(long n) { return 1 + by_value((struct wide){{n, 0, 0, 4}}); }
OPAQUE long call_variadic(long n) { return 1 + variadic(2, 1.5, n); }
OPAQUE long call_aligned(long n) { return 1 + aligned(n); }
OPAQUE long call_in_red_zone(long n) { return 1 + in_red_zone(n); }

int main(int argc, char **argv) {
  long n = argc == 1 ? 1 : -5, sums[5] = {0};
  for (int i = 0; i < 20000; i++) {
    sums[0] += call_on_stack(n);
    sums[1] += call_by_value(n);
    sums[2] += call_variadic(n);
    sums[3] += call_aligned(n);
    sums[4] += call_in_red_zone(n);
  }
  EXPECT(sums[0] / 20000, 891 + n);
  EXPECT(sums[1] / 20000, 5 + n);
  EXPECT(sums[2] / 20000, 4 + 2 * n);
  EXPECT(sums[3] / 20000, 3 + n);
  EXPECT(sums[4] / 20000, 4 + 2 * n);
  return 0;
}
