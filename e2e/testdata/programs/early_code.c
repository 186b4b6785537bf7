// IFUNC resolvers and constructors run before any start-up hook, and destructors after main.
//@ copied: choose_scale construct
//@ build: gcc -O2 pie -Wl,-z,now
//@ library: early_code.c
//@ build: clang-22 -O2 nopie lld
//@ library: early_code.c
//@ build: gcc -O2 static
//@ source: early_code.c
//@ build: gcc -O2 static-pie strip
//@ source: early_code.c
//@ aarch64:
//@ library: early_code.c
//@ aarch64: static
//@ source: early_code.c
#include "test.h"

long part_value(long x);

static volatile int prefer_triple = 1;
static long order;

OPAQUE static long twice(long x) { return 2 * x; }

OPAQUE static long triple(long x) {
  IN_COPY();
  return 3 * x;
}

// Apart from the resolver, whose address has two names.
OPAQUE void *choose_scale(void) { return prefer_triple ? triple : twice; }

OPAQUE void *resolve_scale(void) { return HIDE((char *)choose_scale()); }

long scale(long) __attribute__((ifunc("resolve_scale")));

static void preinitialize(void) { order = order * 10 + 1; }
__attribute__((section(".preinit_array"), used)) static void (*const preinitializer)(void) = preinitialize;

OPAQUE __attribute__((constructor)) void construct(void) {
  IN_COPY();
  order = order * 10 + 2;
}

__attribute__((destructor)) static void destruct(void) {
  IN_COPY();
  EXPECT(order, 123);
}

int main(int argc, char **argv) {
  order = order * 10 + 3;
  EXPECT(scale(5), 15);
  EXPECT(part_value(1), 42);
  if (argc == 1) return 0;
  EXPECT(part_value(-1), 40);
  return 0;
}
