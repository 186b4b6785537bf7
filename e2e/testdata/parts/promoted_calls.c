#include "test.h"

typedef long (*function)(long);

__thread long calls;

OPAQUE static long own(long n) { return n + 2; }

// The program has a function of this name, so no pointer leads here.
OPAQUE long exported(long n) { return n + 3; }

function library_own(void) { return own; }
function library_exported(void) { return exported; }

OPAQUE long in_library(function f, long n) { return f(n) + 1; }

// These two go through the PLT or the GOT, and only the first reaches this library's function.
OPAQUE long not_replaced(long n) { return n + 4; }
OPAQUE long to_own_export(long n) { return not_replaced(n) + 1; }
OPAQUE long to_replaced_export(long n) { return exported(n) + 1; }

// The call of a TLS descriptor keeps every register but one, and the compiler relies on that.
OPAQUE long over_descriptor(long n) {
  long a = HIDE(n + 1), b = HIDE(n + 2), c = HIDE(n + 3), d = HIDE(n + 4);
  long e = HIDE(n + 5), f = HIDE(n + 6), g = HIDE(n + 7), h = HIDE(n + 8);
  __asm__ volatile("" ::: "memory");
  calls++;
  __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h) : : "memory");
  return a + b + c + d + e + f + g + h;
}
