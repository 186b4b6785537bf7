// A signal handler throws from a fault in inlined code. A shadow stack has no entry for an inlined frame, so the
// unwinder must not meet one there. In a function that is noexcept, the fault ends the program.
//@ copied: total_of
//@ flags: -fnon-call-exceptions
//@ status: 42
//@ build: g++ -O2 pie -fcf-protection=none
//@ inlined: total_of>load
//@ build: g++ -O2 nopie strip -fcf-protection=none -fno-omit-frame-pointer
//@ inlined: total_of>load
//@ build: g++ -O2 pie -fcf-protection -Wl,-z,shstk
//@ not-inlined: load
//@ aarch64: -O2 gcc
//@ status: 11
//@ inlined: total_of>load
#include "test.h"
#include <exception>
#include <signal.h>

long cleanups;

struct Guard {
  ~Guard() { cleanups++; }
};

extern "C" {

OPAQUE long load(const long *from) { return *from; }
OPAQUE long load_sealed(const long *from) noexcept { return *from; }

// It has no exception table, so only that of its callee stops an exception.
OPAQUE long around_sealed(const long *from) { return load_sealed(from) ^ 2; }

OPAQUE long total_of(const long *first, const long *second, long rounds) {
  Guard guard;
  long sum = 0;
  while (rounds--) {
    sum += around_sealed(first);
    sum += load(second);
  }
  return sum + *first;
}

OPAQUE long thrown_by(const long *first, const long *second) {
  try {
    return total_of(first, second, 1);
  } catch (int n) {
    return n;
  }
}
}

void throw_fault(int) { throw 11; }

int main(int argc, char **) {
  static long value = 1;
  EXPECT(total_of(&value, &value, 50000), 200001);
  if (argc == 1) return 0;

  struct sigaction action = {};
  action.sa_handler = throw_fault;
  action.sa_flags = SA_NODEFER;
  sigaction(SIGSEGV, &action, nullptr);
  EXPECT(thrown_by(&value, nullptr), 11);
  EXPECT(cleanups, 2);
  std::set_terminate([] { _exit(42); });
  return thrown_by(nullptr, &value);
}
