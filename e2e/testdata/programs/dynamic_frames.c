// alloca and realigned stacks need unwind rows that follow a register or an expression.
//@ build: gcc -O2 pie
//@ build: gcc -O2 nopie -fstack-clash-protection -fstack-protector-all -mforce-drap strip
//@ build: clang-22 -O2 pie -fstack-clash-protection
//@ aarch64: -fstack-clash-protection -fstack-protector-all
#include "test.h"
#include <alloca.h>
#include <execinfo.h>

OPAQUE long depth(volatile char *scratch) {
  void *frames[32];
  *scratch = 1;
  return backtrace(frames, 32);
}

OPAQUE long with_alloca(long size) {
  volatile char *scratch = alloca(size);
  IN_COPY();
  if (size > 100) return depth(scratch + size - 1) + scratch[size - 1];
  return depth(scratch) + 1;
}

OPAQUE long realigned(long size, long b, long c, long d, long e, long f, long on_stack) {
  volatile char aligned[128] __attribute__((aligned(128)));
  volatile char variable[size];
  IN_COPY();
  if (HIDE((uintptr_t)aligned) % 128) return -1;
  if (size > 100) return with_alloca(size) + on_stack;
  return depth(variable) + on_stack;
}

int main(int argc, char **argv) {
  char scratch;
  long base = depth(&scratch);
  EXPECT(with_alloca(HIDE(10)) - base, 2);
  EXPECT(realigned(HIDE(10), 0, 0, 0, 0, 0, HIDE(50)) - base, 51);
  if (argc == 1) return 0;
  EXPECT(with_alloca(HIDE(20000)) - base, 2);
  EXPECT(realigned(HIDE(20000), 0, 0, 0, 0, 0, HIDE(50)) - base, 53);
  return 0;
}
