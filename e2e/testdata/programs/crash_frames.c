// A crash at the start of a small, hot callee is reported with both the callee and its caller.
//@ inlined: sum_of>load sum_of>divide sum_of>store
//@ build: gcc -O2 pie
//@ build: clang-22 -O2 nopie strip
#include "test.h"
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf recovery;
static volatile long depth;

OPAQUE void handle(int number) {
  void *frames[64];
  depth = backtrace(frames, 64);
  siglongjmp(recovery, 1);
}

OPAQUE long load(const long *from) { return *from; }
OPAQUE long divide(long n, long by) { return n / by; }
OPAQUE void store(long *to, long n) { *to = n; }

OPAQUE long sum_of(const long *from, long by, long *to) {
  long sum = 0;
  for (int i = 0; i < 1000; i++) {
    sum += divide(load(from + i % 2), by + i);
    store(to, sum);
  }
  return sum;
}

// Counts the frames below its own: those of sum_of, its callee, the signal and the handler.
OPAQUE long depth_of_crash(const long *from, long by, long *to) {
  void *frames[64];
  volatile long base = backtrace(frames, 64);
  depth = base;
  if (!sigsetjmp(recovery, 1)) sum_of(from, by, to);
  return depth - base;
}

int main(int argc, char **argv) {
  static long values[2] = {7, 8}, sum;
  EXPECT(depth_of_crash(values, 1, &sum), 0);
  if (argc == 1) return 0;
  signal(SIGSEGV, handle);
  signal(SIGFPE, handle);
  EXPECT(depth_of_crash(HIDE((long *)NULL), 1, &sum), 4);
  EXPECT(depth_of_crash(values, 0, &sum), 4);
  EXPECT(depth_of_crash(values, 1, HIDE((long *)NULL)), 4);
  return 0;
}
