// GCC marks noexcept with an LSDA that has no call sites. Without it the exception would reach main's handler.
//@ status: 3
//@ build: g++ -O2 pie
//@ build: g++ -O0 nopie strip
//@ build: clang++-22 -O2 pie
//@ aarch64:
#include "test.h"
#include <exception>

OPAQUE void fail(bool really) {
  if (really) throw 1;
}

OPAQUE void promises(bool really) noexcept {
  IN_COPY();
  fail(really);
  IN_COPY();
}

// Called through this, it may throw for all the compiler knows, so main keeps its handler.
void (*volatile call)(bool) = promises;

int main(int argc, char **) {
  std::set_terminate([] {
    dprintf(1, "terminated\n");
    _exit(3);
  });
  try {
    call(argc > 1);
  } catch (...) {
    dprintf(1, "caught\n");
  }
}
