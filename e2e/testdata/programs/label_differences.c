// These compile to the instructions of a switch, but the base is a label and not the table.
//@ build: gcc -O2 pie
//@ build: gcc -O2 nopie strip
//@ build: gcc -Os pie
//@ build: clang-22 -O2 pie strip
//@ build: clang-22 -O2 nopie
//@ aarch64: -O2
#include "test.h"

OPAQUE long interpret(const char *code) {
  static const int offsets[] = {&&stop - &&add, &&add - &&add, &&multiply - &&add, &&negate - &&add};
  long value = 1;
#define NEXT() goto *(&&add + offsets[*code++ & 3])
  NEXT();
add: IN_COPY(); value += 3; NEXT();
multiply: IN_COPY(); value *= 5; NEXT();
negate: IN_COPY(); value = -value; NEXT();
stop: IN_COPY(); return value;
}

int main(int argc, char **argv) {
  EXPECT(interpret("110"), 7);
  if (argc == 1) return 0;
  EXPECT(interpret("12310"), -17);
  return 0;
}
