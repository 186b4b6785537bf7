// Inlined calls of several depths, with tail calls and recursion. The rare ways out are taken only with an argument.
//@ inlined: top>second>third>fourth chained>tail_end switching>fourth counting_down>fourth
//@ left-by-thunk: exits
//@ not-inlined: never_returns
//@ build: gcc -O2 pie
//@ left-by-call: exits
//@ build: gcc -O2 nopie strip -fno-omit-frame-pointer
//@ inlined: ping>pong pong>ping
//@ build: clang-22 -O2 pie -fno-omit-frame-pointer
//@ build: clang-22 -O2 nopie
//@ left-by-call: exits
//@ build: gcc -O2 pie -fno-plt -Wl,-z,now -fcf-protection=branch
//@ aarch64: -O2
#include "test.h"
#include <setjmp.h>

#define RARE(condition) __builtin_expect(condition, 0)

volatile long sink;
static jmp_buf escape;

OPAQUE long fourth(long n) { return sink = n + 1; }
OPAQUE long third(long n) { return 2 * fourth(n); }
OPAQUE long second(long n) { return 3 + third(n); }
OPAQUE long top(long n) { return second(n) - n; }

OPAQUE long tail_end(long n) { return sink = n ^ 1; }
OPAQUE long tail_middle(long n) { return tail_end(sink = n + 2); }
OPAQUE long tail_start(long n) { return tail_middle(sink = 2 * n); }
OPAQUE long only_jumps(long n) { return tail_start(n); }
OPAQUE long chained(long n) { return 1 + only_jumps(n); }

OPAQUE long rare_without_frame(long n) {
  if (RARE(n < 0)) {
    sink = 1;
    sink = 2;
    return -n;
  }
  return n;
}

OPAQUE long rare_with_frame(long n) {
  long kept = fourth(n);
  if (RARE(n < 0)) return kept + fourth(kept) + n;
  return kept + n;
}

OPAQUE long rare_import(const char *text) { return RARE(text != NULL) ? (long)strlen(text) : 0; }

OPAQUE __attribute__((noreturn)) void never_returns(long n) { longjmp(escape, n); }

OPAQUE long rare_without_return(long n) {
  if (RARE(n == -9)) never_returns(5);
  return n;
}

OPAQUE long exits(long n, const char *text) {
  long sum = rare_without_frame(n);
  sum += rare_with_frame(n);
  sum += rare_import(text);
  return sum + rare_without_return(n);
}

// The table's address stays in a register over the calls.
OPAQUE long switching(const char *code) {
  long value = 0;
  for (; *code; code++) {
    switch (*code) {
    case 'a': value = fourth(value); break;
    case 'b': value = 3 * fourth(value); break;
    case 'c': value = rare_without_frame(value) + 2; break;
    case 'd': value = rare_with_frame(value) ^ 1; break;
    case 'e': value = -value; break;
    case 'f': value /= 3; break;
    }
  }
  return value;
}

OPAQUE long counting_down(long n) {
  if (n == 0) return 0;
  long below = counting_down(n - 1);
  return fourth(below) + 1;
}

long ping(long n);
OPAQUE long pong(long n) { return n == 0 ? 0 : (sink = 2 + ping(n - 1)); }
OPAQUE long ping(long n) { return n == 0 ? 0 : (sink = 1 + pong(n - 1)); }

int main(int argc, char **argv) {
  long sum = 0;
  for (long n = 0; n < 20000; n++)
    sum += top(1) + chained(1) + exits(1, NULL) + switching("abcd") + counting_down(2) + ping(4);
  EXPECT(sum, 20000 * (6 + 6 + 5 + 16 + 4 + 6));
  if (argc == 1) return 0;
  EXPECT(exits(-3, "four"), 3 - 6 + 4 - 3);
  EXPECT(switching("abecedfz"), -7);
  EXPECT(counting_down(1000), 2000);
  EXPECT(ping(1001), 1501);
  int code = setjmp(escape);
  if (code == 0) exits(-9, NULL);
  EXPECT(code, 5);
  return 0;
}
