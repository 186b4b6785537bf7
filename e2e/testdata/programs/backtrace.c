// backtrace sees every frame, whichever block of a function makes the call.
//@ build: gcc -O2 pie
//@ build: gcc -O0 nopie gold
//@ build: gcc -O2 static strip
//@ build: gcc -Os static-pie
//@ build: clang-22 -O2 pie mold strip
//@ aarch64:
#include "test.h"
#include <execinfo.h>

OPAQUE long depth(void) {
  void *frames[64];
  return backtrace(frames, 64);
}

// Each digit of path, lowest first, picks a block with a different stack below it.
OPAQUE long descend(long path, long b, long c, long d, long e, long f, long g, long h) {
  if (path == 0) return depth() + HIDE(0);
  long result;
  if (path % 10 == 1) {
    result = descend(path / 10, b, c, d, e, f, g, h);
    IN_COPY();
  } else {
    IN_COPY();
    result = descend(path / 10, h, g, f, e, d, c, b) + HIDE(0);
  }
  return result;
}

int main(int argc, char **argv) {
  long base = depth();
  EXPECT(descend(HIDE(111), 1, 2, 3, 4, 5, 6, HIDE(7)) - base, 4);
  if (argc == 1) return 0;
  EXPECT(descend(HIDE(212212), 1, 2, 3, 4, 5, 6, HIDE(7)) - base, 7);
  return 0;
}
