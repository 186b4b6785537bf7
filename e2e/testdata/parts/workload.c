// Work with every kind of branch: loops, a switch, recursion, tail calls, calls by pointer and a cold part.
#include "test.h"

OPAQUE static unsigned long scramble(unsigned long x) { return x * 6364136223846793005 + 1442695040888963407; }

OPAQUE unsigned long collatz(unsigned long n) {
  unsigned long steps = 0;
  for (; n > 1 && steps < 12; steps++) {
    if (n % 2)
      n = 3 * HIDE(n) + 1;
    else
      n = HIDE(n / 2);
  }
  return steps;
}

OPAQUE unsigned long tree(unsigned long depth) {
  if (depth < 2) return depth;
  unsigned long left = tree(depth - 1);
  if (depth % 3 == 0) left += tree(depth - 2);
  return HIDE(left) + 1;
}

OPAQUE static unsigned long ping(unsigned long n, unsigned long x);
OPAQUE static unsigned long pong(unsigned long n, unsigned long x) { return n ? ping(n - 1, x * 3) : x; }
OPAQUE static unsigned long ping(unsigned long n, unsigned long x) { return n ? pong(n - 1, x + 7) : scramble(x); }

OPAQUE __attribute__((cold)) static unsigned long seldom(unsigned long x) { return x ^ 0x5555; }

static unsigned long (*volatile by_pointer[])(unsigned long) = {collatz, scramble};

OPAQUE unsigned long dispatch(unsigned long x) {
  unsigned long sum = 0;
  for (int i = 0; i < HIDE(4); i++) {
    x = scramble(x);
    switch (HIDE(x >> 61)) {
    case 0: sum += collatz(x >> 50); break;
    case 1: sum ^= tree(x >> 40 & 7); break;
    case 2: sum -= ping(x >> 40 & 3, x); break;
    case 3: sum += by_pointer[x >> 40 & 1](x >> 50); break;
    case 4: sum *= 5; // fall through
    case 5: sum = HIDE(sum) + 11; break;
    case 6:
      if (x % 3) collatz(3);
      sum = HIDE(sum) >> 1;
      break;
    default:
      if (x % 3 == 0) sum = seldom(sum) + 1;
    }
  }
  return sum;
}

OPAQUE unsigned long other_work(unsigned long x) {
  for (int i = 0; i < HIDE(40); i++) x = x % 7 ? x * 5 + 1 : HIDE(x / 7) + 3;
  return x;
}

OPAQUE unsigned long never_profiled(unsigned long x) { return x * x + 1; }
