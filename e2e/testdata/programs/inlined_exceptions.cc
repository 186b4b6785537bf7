// Exceptions pass inlined frames. They run each cleanup once, and end the program at a function that is noexcept.
//@ inlined: guarded>passing passing>checking catching>passing
//@ status: 42
//@ build: g++ -O2 pie
//@ build: g++ -O2 nopie strip -fno-omit-frame-pointer
//@ build: clang++-22 -O2 pie -fno-omit-frame-pointer
//@ build: clang++-22 -O2 nopie
//@ aarch64: -O2
#include "test.h"
#include <exception>

long cleanups;

struct Guard {
  ~Guard() { cleanups++; }
};

extern "C" {

OPAQUE long thrower(long n) {
  if (n < 0) throw int(-n);
  return n;
}

// Reached through a pointer that the loader fills, so that inlined code has a real call which throws.
long (*volatile throw_if_negative)(long) = thrower;

OPAQUE long checking(long n) {
  if (__builtin_expect(n == -1, 0)) throw 100;
  return throw_if_negative(n) + 1;
}

OPAQUE long passing(long n) { return checking(n) + 1; }

OPAQUE long guarded(long n) {
  Guard guard;
  return passing(n) + 1;
}

// Only its rare way has a cleanup.
OPAQUE long rarely_guarded(long n) {
  if (__builtin_expect(n != -3, 1)) return guarded(n) + 1;
  Guard guard;
  return guarded(n);
}

OPAQUE long catching(long n, long kept) {
  try {
    long first = passing(n == -4 ? n : 0);
    return first + rarely_guarded(n) + kept;
  } catch (int thrown) {
    return thrown + kept;
  }
}

OPAQUE long sealed(long n) noexcept { return passing(n) + 1; }

// It has no exception table, so only that of its callee stops an exception.
OPAQUE long around_sealed(long n) { return 2 * sealed(n); }

long (*volatile through_pointer)(long) = around_sealed;
}

int main(int argc, char **) {
  long sum = 0;
  for (int i = 0; i < 20000; i++) sum += catching(1, 10) + around_sealed(1);
  EXPECT(sum, 20000 * (17 + 8));
  if (argc == 1) return 0;

  cleanups = 0;
  EXPECT(catching(-1, 10), 110);
  EXPECT(catching(-2, 20), 22);
  EXPECT(cleanups, 2);
  EXPECT(catching(-3, 30), 33);
  EXPECT(catching(-4, 40), 44);
  EXPECT(cleanups, 4);
  std::set_terminate([] { _exit(42); });
  try {
    return through_pointer(-2);
  } catch (int) {
    return 1;
  }
}
