// Exceptions and backtraces pass through every way of signing a return address, also one that starts after an early
// exit.
//@ copied: descend early_exit
//@ aarch64: -O2 gcc unprotected -mbranch-protection=pac-ret+leaf
//@ aarch64: -O2 unprotected -mbranch-protection=pac-ret+b-key
//@ aarch64: -O2 bti -march=armv8.3-a
//@ aarch64: -Oz bti clang
#include "test.h"
#include <execinfo.h>

static long unwound;

struct Guard {
  ~Guard() { unwound++; }
};

extern "C" OPAQUE long early_exit(long depth, bool throws);

// A direct call might be inlined, and then has no frame.
long (*volatile next)(long, bool) = early_exit;

extern "C" OPAQUE long descend(long depth, bool throws) {
  Guard guard;
  IN_COPY();
  if (depth > 0) return next(depth - 1, throws);
  if (throws) throw unwound;
  void *frames[64];
  return backtrace(frames, 64);
}

long (*volatile deeper)(long, bool) = descend;

long early_exit(long depth, bool throws) {
  if (depth > 100) return -1;
  return HIDE(deeper(depth, throws));
}

int main(int argc, char **argv) {
  EXPECT(next(3, false) - next(1, false), 4);
  if (argc == 1) return 0;
  EXPECT(next(101, false), -1);
  try {
    next(3, true);
  } catch (long before) {
    EXPECT(unwound - before, 4);
    return 0;
  }
  return 1;
}
