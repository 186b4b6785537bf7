// Interpreters whose tables' addresses stay in registers over calls: those of TLS descriptors, and of functions that
// the compiler knows to leave some registers alone. At -Os the dispatches also share their last instructions.
//@ copied: by_switch
//@ build: gcc -Os pie -fPIC -mtls-dialect=gnu2 -fipa-ra
//@ build: gcc -O1 pie -fPIC -fipa-ra
//@ build: gcc -Os nopie -fipa-ra strip
//@ build: clang-22 -Os pie -fPIC
//@ aarch64: gcc -Os -fPIC -fipa-ra
#include "test.h"

__thread long steps;

__attribute__((noinline)) static long triple(long n) { return 3 * n; }
__attribute__((noinline)) static long magnitude(long n) { return n < 0 ? 1 - n : n; }

#define HANDLERS(NEXT)                                   \
  add: value += 3; NEXT;                                 \
  multiply: value = triple(value); NEXT;                 \
  negate: value = -value; steps++; NEXT;                 \
  flip: value = magnitude(value) ^ steps; NEXT;          \
  skip: if (value & 1) { code++; NEXT; } steps--; NEXT;  \
  stop: return value

OPAQUE long by_differences(const char *code) {
  static const int offsets[] = {&&stop - &&add, 0, &&multiply - &&add, &&negate - &&add, &&flip - &&add, &&skip - &&add};
  long value = 1;
  goto *(&&add + offsets[*code++ & 7]);
  HANDLERS(goto *(&&add + offsets[*code++ & 7]));
}

OPAQUE long by_addresses(const char *code) {
  static const void *const labels[] = {&&stop, &&add, &&multiply, &&negate, &&flip, &&skip};
  long value = 1;
  goto *labels[*code++ & 7];
  HANDLERS(goto *labels[*code++ & 7]);
}

OPAQUE long by_switch(const char *code) {
  long value = 1;
next:
  switch (*code++ & 7) {
  case 1: goto add;
  case 2: goto multiply;
  case 3: goto negate;
  case 4: goto flip;
  case 5: goto skip;
  default: goto stop;
  }
  HANDLERS(goto next);
}

static void run(const char *code, long want) {
  long (*interpreters[])(const char *) = {by_differences, by_addresses, by_switch};
  for (int i = 0; i < 3; i++) {
    steps = 0;
    EXPECT(interpreters[i](code), want);
  }
}

int main(int argc, char **argv) {
  run("12310", -9);
  if (argc == 1) return 0;
  run("5112345110", 18);
  return 0;
}
