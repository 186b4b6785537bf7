// What the copies do with fewer jumps: calls and tail calls of imports, short tails, inlined calls and brief functions.
//@ copied: main parse length_of classify
//@ build: gcc -O2 pie bfd
//@ build: gcc -O2 pie bfd -fcf-protection -Wl,-z,ibtplt
//@ build: gcc -O2 nopie lld -Wl,-z,now
//@ build: gcc -O2 pie mold strip
//@ build: gcc -O2 static bfd
//@ aarch64: -O2
#include "test.h"

OPAQUE long parse(const char *text) { return strtol(text, NULL, 10) + 1; }

// In a static program this goes through the slot of an IFUNC.
OPAQUE size_t length_of(const char *text) { return strlen(text); }

OPAQUE long twice(long n) { return 2 * n; }

OPAQUE long clamp(long n) { return n < 2000 ? n : 2000; }

volatile long odd, even, last;

// Both arms are frequent, and only one can run into the end.
OPAQUE __attribute__((optimize("no-reorder-blocks"))) long classify(long n) {
  if (n & 1) odd += n;
  else even ^= n;
  last = n;
  return 3 * n;
}

int main(int argc, char **argv) {
  long (*volatile pointer)(long) = twice;
  long sum = 0;
  for (long n = 0; n < 1000; n++) sum += classify(clamp(n)) + pointer(n);
  EXPECT(sum, 5 * 499500);
  EXPECT(parse("41"), getenv("LD_PRELOAD") ? 8 : 42);
  EXPECT(length_of("four"), 4);
  if (argc > 1) EXPECT(length_of(argv[1]) > 0, 1);
  return 0;
}
