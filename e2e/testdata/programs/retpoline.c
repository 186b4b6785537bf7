// A retpoline jumps by overwriting its return address.
//@ build: gcc -O2 pie -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none
//@ not-copied: __x86_return_thunk
//@ build: gcc -O2 nopie -mindirect-branch=thunk-inline -fcf-protection=none strip
//@ build: clang-22 -O2 pie lld -mretpoline -Wl,-z,retpolineplt
//@ not-copied: __llvm_retpoline_r11
#include "test.h"

OPAQUE long increment(long x) {
  IN_COPY();
  return x + 1;
}

OPAQUE long negate(long x) {
  IN_COPY();
  return -x;
}

long (*volatile operations[])(long) = {increment, negate};

OPAQUE long apply_twice(int which, long x) { return operations[which](operations[0](x)); }

int main(int argc, char **argv) {
  EXPECT(apply_twice(0, 1), 3);
  if (argc == 1) return 0;
  EXPECT(apply_twice(1, 1), -2);
  return 0;
}
