// __morestack calls the rest of a function at its own return address plus one, past a ret.
//@ may-refuse: split
//@ copied: plain
//@ flags: -fsplit-stack
//@ build: gcc -O2 pie gold
//@ build: gcc -O2 nopie gold strip
#include "test.h"

OPAQUE __attribute__((no_split_stack)) long plain(long x) { return x > 5 ? x * 3 : x + 100; }

OPAQUE long descend(long depth) {
  volatile char frame[4000];
  frame[depth % 4000] = 1;
  return depth == 0 ? 0 : descend(depth - 1) + frame[depth % 4000];
}

int main(int argc, char **argv) {
  EXPECT(plain(HIDE(1)), 101);
  EXPECT(descend(HIDE(2)), 2);
  if (argc == 1) return 0;
  EXPECT(descend(HIDE(5000)), 5000);
  return 0;
}
