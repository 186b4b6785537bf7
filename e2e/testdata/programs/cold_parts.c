// GCC moves unlikely paths to NAME.cold, with an FDE that starts mid-frame. Here training runs some of them.
//@ unpatched: checked_divide.cold dispatch.cold
//@ build: gcc -O2 pie
//@ build: gcc -O2 pie strip
//@ build: gcc -O2 nopie gold strip
#include "test.h"

long complaints;

OPAQUE __attribute__((cold)) void complain(long weight) { complaints += weight; }

OPAQUE long checked_divide(long a, long b) {
  IN_COPY();
  if (b == 0) {
    complain(1);
    IN_COPY();
    b = a > 50 ? 10 : 1;
  }
  IN_COPY();
  return a / b;
}

OPAQUE long dispatch(unsigned kind, long x) {
  switch (kind) {
  case 0: IN_COPY(); x += 1; break;
  case 1: complain(10); IN_COPY(); x *= 3; break;
  case 2: IN_COPY(); x -= 4; break;
  case 3: complain(100); IN_COPY(); x *= x; break;
  case 4: IN_COPY(); x ^= 3; break;
  case 5: IN_COPY(); x /= 2; break;
  }
  IN_COPY();
  return x;
}

int main(int argc, char **argv) {
  EXPECT(checked_divide(12, 4), 3);
  EXPECT(checked_divide(12, 0), 12);
  EXPECT(dispatch(0, 6) + dispatch(1, 6), 25);
  if (argc == 1) return 0;
  EXPECT(checked_divide(120, 0), 12);
  EXPECT(dispatch(2, 6) + dispatch(3, 6) + dispatch(4, 6) + dispatch(5, 6) + dispatch(6, 6), 52);
  EXPECT(complaints, 112);
  return 0;
}
