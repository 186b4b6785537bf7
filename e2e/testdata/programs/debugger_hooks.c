// A debugger sets breakpoints on these functions by their old addresses.
//@ not-copied: __jit_debug_register_code _dl_debug_state
//@ unpatched: __jit_debug_register_code _dl_debug_state
//@ build: gcc -O2 pie
//@ build: gcc -O2 pie -rdynamic strip
//@ aarch64: pie symbols
#include "test.h"

static volatile long events;

OPAQUE void __jit_debug_register_code(void) { events += 1; }
OPAQUE void _dl_debug_state(void) { events += 10; }

int main(int argc, char **argv) {
  IN_COPY();
  for (int i = 0; i < argc; i++) {
    __jit_debug_register_code();
    _dl_debug_state();
  }
  EXPECT(events, 11 * argc);
  return 0;
}
