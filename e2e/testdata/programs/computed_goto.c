// Dispatch through a constant table of labels stays in the copy. The table's entries are plain addresses, RELA
// addends or RELR slots, and the mask is wider than the table.
//@ build: gcc -O2 pie
//@ build: gcc -O2 pie relr strip
//@ build: gcc -Os pie gold
//@ build: gcc -O2 nopie -fcf-protection
//@ build: gcc -O2 pie mold -fno-gcse
//@ build: gcc -O2 static-pie
//@ build: clang-22 -O2 pie lld strip
//@ build: clang-22 -O2 pie lld relr
//@ build: clang-22 -O2 nopie
//@ aarch64:
#include "test.h"

OPAQUE long interpret(const char *code) {
  static const void *const handlers[] = {&&stop, &&add, &&multiply, &&negate, &&halve};
  long value = 1;
#define NEXT() goto *handlers[*code++ & 15]
  NEXT();
add: IN_COPY(); value += 3; NEXT();
multiply: IN_COPY(); value *= 5; NEXT();
negate: IN_COPY(); value = -value; NEXT();
halve: IN_COPY(); value /= 2; NEXT();
stop: IN_COPY(); return value;
}

int main(int argc, char **argv) {
  EXPECT(interpret("1210"), 23);
  if (argc == 1) return 0;
  EXPECT(interpret("123410"), -7);
  return 0;
}
