#include "test.h"

static long base;

OPAQUE static long add_base(long x) {
  IN_COPY();
  return base + x;
}

static void *resolve_part_value(void) { return add_base; }

long part_value(long) __attribute__((ifunc("resolve_part_value")));

__attribute__((constructor)) static void construct_part(void) {
  IN_COPY();
  base = 41;
}
