// Clang's preserve_none passes an eleventh argument in %r11, which the usual convention leaves free. An interpreter
// hands it from one handler to the next without touching it.
//@ copied: add interpret
//@ build: clang-22 -O2 pie
//@ build: clang-22 -O2 nopie strip
#include "test.h"

#define PARAMETERS const struct op *op, long a, long b, long c, long d, long e, long f, long g, long h, long i, long last
#define ARGUMENTS a, b, c, d, e, f, g, h, i, last
#define HANDLER __attribute__((preserve_none, noinline)) long
#define NEXT __attribute__((musttail)) return op[1].run(op + 1, ARGUMENTS)

struct op {
  __attribute__((preserve_none)) long (*run)(PARAMETERS);
};

HANDLER add(PARAMETERS) {
  a += b;
  NEXT;
}

HANDLER twice(PARAMETERS) {
  a *= 2;
  NEXT;
}

HANDLER stop(PARAMETERS) { return a + last; }

OPAQUE long interpret(const struct op *op, long last) { return op->run(op, 0, 1, 2, 3, 4, 5, 6, 7, 8, last); }

int main(int argc, char **argv) {
  static const struct op usual[] = {{add}, {add}, {add}, {stop}}, other[] = {{add}, {twice}, {twice}, {stop}};
  long sum = 0;
  for (int n = 0; n < 20000; n++) sum += interpret(usual, 100);
  EXPECT(sum, 20000 * 103);
  if (argc > 1) EXPECT(interpret(other, 200), 204);
  return 0;
}
