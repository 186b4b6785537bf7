// A label has one address, whether it comes from a table or from an instruction, before the jump or after it.
// In GCC's builds no jump that Temper sees can lead to the last label, so the function stays.
//@ build: gcc -O2 pie
//@ copied: main
//@ build: gcc -O2 nopie strip
//@ copied: main
//@ build: clang-22 -O2 pie lld
//@ copied: classify
//@ build: clang-22 -O2 nopie
//@ copied: classify
//@ aarch64:
//@ copied: main
#include "test.h"

const void *volatile stored;

OPAQUE long classify(unsigned kind) {
  static const void *const targets[] = {&&compared, &&kept, &&looked_up, &&resumed};
  const void *target = targets[kind & 3];
  goto *target;
compared:
  return 10 + (HIDE(target) == &&compared);
kept:
  stored = target;
  return 20 + (stored == &&kept);
looked_up:
  return 30 + (targets[HIDE(2)] == &&looked_up);
resumed:
  stored = &&later;
  goto *stored;
later:
  return 40 + (stored == &&later);
}

int main(int argc, char **argv) {
  for (unsigned kind = 0; kind < (argc == 1 ? 2 : 4); kind++) EXPECT(classify(kind), 11 + 10 * kind);
  return 0;
}
