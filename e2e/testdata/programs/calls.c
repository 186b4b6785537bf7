// Ordinary code, over the whole range of compilers, linkers and kinds of executable.
//@ copied: main fibonacci is_even compare_longs sum_of
//@ build: gcc -O0 pie bfd -g
//@ build: gcc -Os nopie bfd strip
//@ build: gcc -O2 pie bfd relr strip
//@ build: gcc -O2 pie bfd -Wl,-z,noseparate-code
//@ build: gcc -O2 nopie bfd -Wl,-z,noseparate-code,-z,norelro,--build-id=none strip
//@ build: gcc -O2 pie bfd -Wl,--emit-relocs
//@ build: gcc -O2 pie bfd -fcf-protection -fno-plt -Wl,-z,now
//@ build: gcc -O2 static bfd
//@ build: gcc -O2 static-pie bfd strip
//@ build: gcc -O2 pie gold
//@ build: gcc -O2 nopie gold -Wl,--build-id=none strip
//@ build: gcc -Os static gold strip
//@ build: gcc -O2 pie lld strip
//@ build: gcc -O2 nopie mold
//@ build: gcc -O2 static-pie mold
//@ build: clang-22 -O0 nopie lld
//@ build: clang-22 -Os pie mold strip
//@ build: clang-22 -O2 pie lld relr -g
//@ build: clang-22 -O2 pie lld -fcf-protection -Wl,--emit-relocs,--build-id=none
//@ build: clang-22 -O2 static lld strip
//@ build: clang-22 -O2 pie bfd -fbasic-block-sections=all
//@ build: musl-gcc -O2 pie
//@ build: musl-gcc -Os static strip
//@ aarch64:
#include "test.h"
#include <stdarg.h>

OPAQUE long fibonacci(long n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

OPAQUE int is_odd(unsigned n);
OPAQUE int is_even(unsigned n) { return n == 0 ? 1 : is_odd(n - 1); }
OPAQUE int is_odd(unsigned n) { return n == 0 ? 0 : is_even(n - 1); }

OPAQUE int compare_longs(const void *a, const void *b) {
  IN_COPY();
  long left = *(const long *)a, right = *(const long *)b;
  return (left > right) - (left < right);
}

OPAQUE double sum_of(const char *kinds, ...) {
  va_list arguments;
  va_start(arguments, kinds);
  double sum = 0;
  for (; *kinds; kinds++) {
    if (*kinds == 'i') {
      sum += va_arg(arguments, int);
    } else {
      IN_COPY();
      sum += va_arg(arguments, double);
    }
  }
  va_end(arguments);
  return sum;
}

OPAQUE long collatz_steps(long n) {
  long steps = 0;
  for (; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
  IN_COPY();
  return steps;
}

int main(int argc, char **argv) {
  IN_COPY();
  long values[] = {5, -3, 9, 0, 7};
  qsort(values, 5, sizeof *values, compare_longs);
  EXPECT(values[0] * values[4], -27);
  EXPECT(fibonacci(HIDE(15)), 610);
  EXPECT(is_even(HIDE(100)), 1);
  EXPECT(sum_of("ii", 1, 2), 3);
  if (argc == 1) return 0;
  EXPECT(is_even(HIDE(101)), 0);
  EXPECT(sum_of("didiiiiii", 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8), 39);
  EXPECT(collatz_steps(HIDE(27)), 111);
  return 0;
}
