// A handler for a fault throws, so call-site ranges must cover instructions that are not calls.
//@ flags: -fnon-call-exceptions
//@ build: g++ -O2 pie
//@ build: g++ -O0 nopie strip
//@ aarch64: gcc
#include "test.h"
#include <signal.h>

static void throw_signal(int number) { throw number; }

OPAQUE long divide_loaded(volatile long *address, long divisor) {
  long value;
  try {
    value = *address;
  } catch (int number) {
    IN_COPY();
    return -number;
  }
  try {
    return value / divisor;
  } catch (int number) {
    IN_COPY();
    return -100 - number;
  }
}

int main(int argc, char **) {
  struct sigaction action = {};
  action.sa_handler = throw_signal;
  action.sa_flags = SA_NODEFER;
  sigaction(SIGSEGV, &action, nullptr);
  sigaction(SIGFPE, &action, nullptr);
  long value = 12;
  EXPECT(divide_loaded(&value, 4), 3);
  EXPECT(divide_loaded(nullptr, 4), -SIGSEGV);
  if (argc == 1) return 0;
#ifdef __aarch64__
  EXPECT(divide_loaded(&value, 0), 0); // division does not trap
#else
  EXPECT(divide_loaded(&value, 0), -100 - SIGFPE);
#endif
}
