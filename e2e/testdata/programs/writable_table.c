// A table that the program changes must be read where it is.
//@ copied: interpret
//@ build: gcc -O2 pie
//@ build: gcc -O2 nopie strip
//@ build: clang-22 -O2 pie lld relr
//@ aarch64:
#include "test.h"

OPAQUE long interpret(const char *code) {
  static const void *handlers[] = {&&stop, &&add, &&multiply, &&swap};
  long value = 1;
#define NEXT() goto *handlers[*code++ & 3]
  NEXT();
add: value += 3; NEXT();
multiply: value *= 5; NEXT();
swap: {
  const void *first = handlers[1];
  handlers[1] = handlers[2];
  handlers[2] = first;
  NEXT();
}
stop: return value;
}

int main(int argc, char **argv) {
  EXPECT(interpret("120"), 20);
  if (argc == 1) return 0;
  EXPECT(interpret("3120"), 8);
  EXPECT(interpret("1310"), 8);
  return 0;
}
