#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) long odd(long n) { return printf("%.0ld", n * 0) + 3 * n + 1; }

__attribute__((noinline)) long steps(long n) {
  long count = 0;
  for (; n > 1; count++) n = n % 2 ? odd(n) : n / 2;
  return count;
}

__attribute__((noinline)) void unused(void) { puts("unused"); }

int main(int argc, char **argv) {
  if (argc > 3) unused();
  printf("%ld\n", steps(argc > 1 ? atol(argv[1]) : 27));
  return argc > 2 ? atoi(argv[2]) : 0;
}
