// With an unreachable default no compare bounds the index, and the next function's table follows at once.
//@ build: gcc -O2 pie
//@ build: gcc -O2 nopie strip
//@ build: clang-22 -O2 pie strip
//@ build: clang-22 -O2 nopie lld
//@ aarch64:
#include "test.h"

#define DEFINE_SWITCH(name, bias)             \
  OPAQUE long name(unsigned kind, long x) {   \
    switch (kind) {                           \
    case 0: IN_COPY(); return x + bias;       \
    case 1: IN_COPY(); return x * 3 + bias;   \
    case 2: IN_COPY(); return x / 3 + bias;   \
    case 3: IN_COPY(); return (x ^ 5) + bias; \
    case 4: IN_COPY(); return x * x + bias;   \
    case 5: IN_COPY(); return bias - x;       \
    default: __builtin_unreachable();         \
    }                                         \
  }

DEFINE_SWITCH(first, 100)
DEFINE_SWITCH(second, 200)

int main(int argc, char **argv) {
  static const long results[] = {9, 27, 3, 12, 81, -9};
  for (unsigned kind = 0; kind < (argc == 1 ? 2 : 6); kind++) {
    EXPECT(first(kind, HIDE(9)), 100 + results[kind]);
    if (argc > 1) EXPECT(second(kind, HIDE(9)), 200 + results[kind]);
  }
  return 0;
}
