// The code that the flows train. It is linked into a program, or made a library.

__attribute__((noinline)) static long halve(long n) { return n / 2; }

__attribute__((noinline)) static long triple(long n) { return 3 * n + 1; }

__attribute__((noinline)) long steps(long n) {
  long count = 0;
  for (; n > 1; count++) n = n % 2 ? triple(n) : halve(n);
  return count;
}

long longest(long limit) {
  long most = 0;
  for (long n = 1; n <= limit; n++) {
    long count = steps(n);
    if (count > most) most = count;
  }
  return most;
}
