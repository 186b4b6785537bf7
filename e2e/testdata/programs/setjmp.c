// setjmp returns a second time, to a place that no branch leads to.
//@ build: gcc -O2 pie -fcf-protection
//@ build: gcc -O0 nopie
//@ build: clang-22 -O2 static strip
//@ build: musl-gcc -O2 static
//@ aarch64: bti gcc
//@ aarch64: bti clang
#include "test.h"
#include <setjmp.h>

static jmp_buf recovery;

OPAQUE void descend(int depth, int code) {
  if (depth > 0) descend(depth - 1, code);
  else if (code) longjmp(recovery, code);
  IN_COPY();
}

OPAQUE long attempt(int code) {
  volatile long retries = 0;
  if (setjmp(recovery)) {
    IN_COPY();
    retries++;
  }
  if (retries < 3) descend(4, code);
  IN_COPY();
  return retries;
}

int main(int argc, char **argv) {
  EXPECT(attempt(0), 0);
  if (argc == 1) return 0;
  EXPECT(attempt(5), 3);
  return 0;
}
