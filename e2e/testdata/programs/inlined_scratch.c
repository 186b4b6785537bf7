// A compiler that has seen a callee keeps values in the registers which that leaves alone, so an inlined call may not
// take just any of them to push and pop its return address.
//@ inlined: crowded>step
//@ build: gcc -O2 pie -fipa-ra
//@ build: gcc -Os nopie -fipa-ra strip
//@ build: clang-22 -O2 pie -mllvm -enable-ipra
//@ aarch64: gcc -O2 -fipa-ra
#include "test.h"

__attribute__((noinline)) static unsigned long step(unsigned long n) { return n * 5 + 1; }

#define EACH(X) X(a, b) X(b, c) X(c, d) X(d, e) X(e, f) X(f, g) X(g, h) X(h, i) X(i, j) X(j, k) X(k, l) X(l, a)
#define DECLARE(own, next) unsigned long own = HIDE(seed++);
#define MIX(own, next) own += next >> 1;
#define ADD(own, next) +own
#define BODY(STEP)                 \
  EACH(DECLARE)                    \
  while (rounds--) {               \
    a = STEP(a);                   \
    EACH(MIX)                      \
  }                                \
  return EACH(ADD)
#define PLAIN(n) (n * 5 + 1)

OPAQUE unsigned long crowded(unsigned long seed, long rounds) { BODY(step); }
OPAQUE unsigned long without_calls(unsigned long seed, long rounds) { BODY(PLAIN); }

int main(int argc, char **argv) {
  EXPECT(crowded(argc, 50000), without_calls(argc, 50000));
  return 0;
}
