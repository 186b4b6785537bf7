// A sanitizer learns its pc from a callee, and starts a stack trace at the frame whose return address lies nearest.
//@ not-copied: intercept
//@ build: gcc -O2 pie -fcf-protection
//@ build: clang-22 -O2 nopie strip -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer
//@ aarch64: -O2
#include "test.h"

OPAQUE uintptr_t current_pc(void) { return (uintptr_t)__builtin_return_address(0); }

OPAQUE long is_near(uintptr_t pc) {
  IN_COPY();
  return labs((long)((uintptr_t)__builtin_return_address(0) - pc)) < 100;
}

OPAQUE long intercept(long traces) {
  uintptr_t pc = current_pc();
  return traces ? is_near(pc) + 1 : 0;
}

int main(int argc, char **argv) {
  IN_COPY();
  EXPECT(intercept(0), 0);
  if (argc > 1) EXPECT(intercept(1), 2);
  return 0;
}
