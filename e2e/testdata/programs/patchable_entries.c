// A tracer rewrites the nops at a function's address, and every later call must see that.
//@ not-copied: traced
//@ unpatched: traced
//@ build: gcc -O2 pie
//@ build: gcc -O2 nopie strip
//@ build: clang-22 -O2 pie lld strip
#include "test.h"
#include <sys/mman.h>

OPAQUE __attribute__((patchable_function_entry(6))) long traced(long x) { return HIDE(x) + 1; }

static void make_return_99(void *function) {
  static const unsigned char code[] = {0xb8, 99, 0, 0, 0, 0xc3};
  uintptr_t page = (uintptr_t)function & -4096;
  EXPECT(mprotect((void *)page, (uintptr_t)function + sizeof code - page, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
  memcpy(HIDE((char *)function), code, sizeof code);
}

int main(int argc, char **argv) {
  IN_COPY();
  EXPECT(traced(1), 2);
  if (argc == 1) return 0;
  make_return_99(traced);
  EXPECT(traced(1), 99);
  return 0;
}
