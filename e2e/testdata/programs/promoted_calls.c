// Indirect calls that training sends to one target, and an argument to others.
//@ library: promoted_calls.c
//@ promoted: in_register in_memory on_stack in_tail variadic in_library of_nothing
//@ promoted: to_own_export to_replaced_export
//@ inlined: in_register>usual
//@ build: gcc -O2 pie -mtls-dialect=gnu2
//@ build: gcc -O2 nopie strip -fno-omit-frame-pointer -fcf-protection
//@ build: clang-22 -O2 pie -fno-omit-frame-pointer -mtls-dialect=gnu2
//@ build: clang-22 -O2 nopie -fno-plt
//@ aarch64: -O2
#include "test.h"
#include <stdarg.h>

typedef long (*function)(long);

long in_library(function f, long n), over_descriptor(long n), to_own_export(long n), to_replaced_export(long n);
function library_own(void), library_exported(void);

struct methods {
  function first, second;
};

OPAQUE long usual(long n) { return n + 1; }
OPAQUE long unusual(long n) { return n * 10; }

// It takes the place of the library's function of this name, once that is looked up.
OPAQUE long exported(long n) { return n + 1000; }

OPAQUE long in_register(function f, long n) { return HIDE(f)(n) + 1; }
OPAQUE long in_memory(const struct methods *m, long n) { return m->second(n) + 1; }
OPAQUE long on_stack(long a, long b, long c, long d, long e, long n, function f) { return f(n) + 1; }
OPAQUE long in_tail(const struct methods *m, long n) { return m->second(n + 1); }

OPAQUE long first_double(int count, ...) {
  va_list list;
  va_start(list, count);
  long first = va_arg(list, double);
  va_end(list);
  return first;
}

OPAQUE long count_only(int count, ...) { return count; }
OPAQUE long variadic(long (*f)(int, ...)) { return f(1, 8.5) + 1; }

// Nothing is left of it where it is inlined.
OPAQUE void empty(long n) {}
void (*volatile destroy)(long) = empty;

OPAQUE long of_nothing(long n) {
  destroy(n);
  return n;
}

OPAQUE long all_ways(function f) {
  struct methods m = {NULL, f};
  return in_register(f, 2) + in_memory(&m, 2) + on_stack(0, 0, 0, 0, 0, 2, f) + in_tail(&m, 1);
}

int main(int argc, char **argv) {
  long sum = 0;
  for (int i = 0; i < 20000; i++)
    sum += all_ways(usual) + variadic(first_double) + in_library(library_own(), 1) + over_descriptor(of_nothing(0));
  EXPECT(sum, 20000 * (15 + 9 + 4 + 36));
  for (int i = 0; i < 20000; i++) EXPECT(to_own_export(1) + to_replaced_export(1), 6 + 1002);
  if (argc == 1) return 0;
  EXPECT(all_ways(unusual), 83);
  EXPECT(all_ways(labs), 11);
  EXPECT(all_ways(library_own()), 19);
  EXPECT(variadic(count_only), 2);
  EXPECT(in_library(library_exported(), 1), 1002);
  EXPECT(in_library(usual, 1), 3);
  return 0;
}
