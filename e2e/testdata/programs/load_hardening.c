// After each call, hardened code compares the return address with a label, and spoils the stack pointer if they differ.
//@ not-copied: interpret
//@ build: clang-22 -O2 pie
//@ build: clang-22 -O2 nopie strip
#include "test.h"

#define HARDENED OPAQUE __attribute__((speculative_load_hardening))

HARDENED long scale(long n, long by) { return n * by; }

// The switch must not pass for the reason why the function holds addresses of its own.
HARDENED long interpret(const char *code) {
  for (long value = 1;; code++) {
    switch (*code) {
      case 'a': value = scale(value, 2) + 1; break;
      case 'b': value = scale(value, 3) - 1; break;
      case 'c': value ^= scale(value, 5); break;
      case 'd': value -= 7; break;
      case 'e': value *= value; break;
      default: return value;
    }
  }
}

int main(int argc, char **argv) {
  IN_COPY();
  EXPECT(interpret("ab"), 8);
  if (argc > 1) EXPECT(interpret("cde"), 9);
  return 0;
}
