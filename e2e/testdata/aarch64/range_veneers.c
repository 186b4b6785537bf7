// Two sections of code lie 256 MiB apart, so the linker sends the calls between them through veneers. Those have no
// unwind entry, and spend x16.
//@ copied: distant
//@ flags: -Wl,--section-start=.distant=0x10000000
//@ aarch64: pie
//@ aarch64: nopie
#include "test.h"

long distant(long n);

OPAQUE long nearby(long n) { return n <= 0 ? 0 : n % 2 ? 1 + distant(n - 1) : distant(n - 1); }

OPAQUE __attribute__((section(".distant"))) long distant(long n) {
  return n <= 0 ? labs(HIDE(n)) : n % 3 ? 10 + nearby(n - 1) : nearby(n - 1);
}

int main(int argc, char **argv) {
  EXPECT(nearby(2), 10);
  if (argc > 1) EXPECT(nearby(9) + distant(-4), 39);
  return 0;
}
