// A dispatch loop stays in the copy, with relative and absolute tables. Unoptimized code need only stay correct.
//@ copied: interpret
//@ build: gcc -O1 pie
//@ build: gcc -O2 pie strip
//@ build: gcc -Os pie gold
//@ build: gcc -O2 nopie
//@ build: gcc -O2 pie -fcf-protection
//@ build: gcc -O2 nopie -fcf-protection mold strip
//@ build: gcc -O0 pie
//@ build: gcc -O0 nopie
//@ build: clang-22 -O2 pie lld
//@ build: clang-22 -Os nopie lld strip
//@ build: clang-22 -O1 pie -fcf-protection
//@ build: clang-22 -O0 pie
//@ aarch64:
#include "test.h"

#ifdef __OPTIMIZE__
#define AFTER_DISPATCH() IN_COPY()
#else
#define AFTER_DISPATCH()
#endif

OPAQUE long interpret(const char *code) {
  long value = 1;
  for (;;) {
    switch (*code++) {
    case 'a': AFTER_DISPATCH(); value += 3; break;
    case 'b': AFTER_DISPATCH(); value *= 5; break;
    case 'c': AFTER_DISPATCH(); value -= 7; // falls through
    case 'd': AFTER_DISPATCH(); value ^= 1; break;
    case 'f': AFTER_DISPATCH(); value = -value; break;
    case 'g': AFTER_DISPATCH(); value /= 2; break;
    case 'h': AFTER_DISPATCH(); return value;
    default: value += 100;
    }
  }
}

int main(int argc, char **argv) {
  EXPECT(interpret("abah"), 23);
  if (argc == 1) return 0;
  EXPECT(interpret("abcdfgh"), -6);
  EXPECT(interpret("e`iz\xff" "ah"), 504);
  return 0;
}
