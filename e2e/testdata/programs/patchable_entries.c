// A tracer rewrites the nops at a function's address, and every later call must see that.
//@ not-copied: traced
//@ unpatched: traced
//@ build: gcc -O2 pie
//@ build: gcc -O2 nopie strip
//@ build: clang-22 -O2 pie lld strip
//@ aarch64: unprotected
#include "test.h"
#include <sys/mman.h>

OPAQUE __attribute__((patchable_function_entry(6))) long traced(long x) { return HIDE(x) + 1; }

static void make_return_99(void *function) {
#ifdef __aarch64__
  static const uint32_t code[] = {0x52800000 | 99 << 5, 0xd65f03c0};
#else
  static const unsigned char code[] = {0xb8, 99, 0, 0, 0, 0xc3};
#endif
  uintptr_t page = (uintptr_t)function & -4096;
  EXPECT(mprotect((void *)page, (uintptr_t)function + sizeof code - page, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
  memcpy(HIDE((char *)function), code, sizeof code);
  __builtin___clear_cache((char *)function, (char *)function + sizeof code);
}

int main(int argc, char **argv) {
  IN_COPY();
  EXPECT(traced(1), 2);
  if (argc == 1) return 0;
  make_return_99(traced);
  EXPECT(traced(1), 99);
  return 0;
}
