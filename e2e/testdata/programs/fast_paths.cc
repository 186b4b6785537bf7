// A callee's start stands in place of its call. Exceptions, faults and longjmp must still find their way.
//@ copied: main total_of
//@ flags: -fnon-call-exceptions
//@ build: g++ -O2 pie
//@ build: g++ -O2 nopie strip -fcf-protection
//@ build: g++ -O2 static-pie
#include "test.h"
#include <setjmp.h>
#include <signal.h>

long cleanups;
jmp_buf escape;

struct Guard {
  ~Guard() { cleanups++; }
};

OPAQUE long fail(long n) {
  IN_COPY();
  if (n == -1) throw 7;
  if (n == -2) longjmp(escape, 1);
  return 1000;
}

// Only the unlikely way needs a frame.
OPAQUE long checked(long n) {
  if (__builtin_expect(n >= 0, 1)) return n + 1;
  return fail(n) + 1;
}

OPAQUE long load(const long *from) { return *from; }

extern "C" OPAQUE long total_of(const long *values, long count) {
  Guard guard;
  long sum = 0;
  for (long i = 0; i < count; i++) sum += checked(load(values + i));
  IN_COPY();
  return sum;
}

OPAQUE long thrown_by(const long *values) {
  try {
    return total_of(values, 1);
  } catch (int n) {
    return n;
  }
}

void throw_fault(int) { throw 11; }

int main(int argc, char **) {
  static long values[1000];
  values[500] = -3;
  EXPECT(total_of(values, 1000), 999 + 1001);
  if (argc == 1) return 0;

  values[0] = -1;
  EXPECT(thrown_by(values), 7);
  signal(SIGSEGV, throw_fault);
  EXPECT(thrown_by(nullptr), 11);
  EXPECT(cleanups, 3);
  values[0] = -2;
  if (setjmp(escape) == 0) EXPECT(total_of(values, 1), -1);
  return 0;
}
