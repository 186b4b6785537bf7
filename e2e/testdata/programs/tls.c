// Each TLS model has its own instructions, some with prefixes that only pad them.
//@ flags: -pthread
//@ build: gcc -O2 pie
//@ library: tls.c
//@ build: gcc -O2 nopie -mtls-dialect=gnu2 strip
//@ library: tls.c
//@ build: clang-22 -O2 pie lld -fno-plt
//@ library: tls.c
//@ build: gcc -O2 static -fPIC
//@ source: tls.c
//@ aarch64:
//@ library: tls.c
//@ aarch64: gcc bfd -mtls-dialect=trad
//@ library: tls.c
#include "test.h"
#include <pthread.h>

extern __thread long exported;
long bump_part(long by);

static __thread long own = 100;
static __thread char zeroed[64] __attribute__((aligned(64)));

OPAQUE void *bump(void *by) {
  IN_COPY();
  own += (long)by + zeroed[HIDE(5)]++;
  long part = bump_part((long)by);
  return (void *)(own + part + exported);
}

int main(int argc, char **argv) {
  EXPECT(bump((void *)1), 101 + 2 + 11);
  if (argc == 1) return 0;
  pthread_t thread;
  void *result;
  pthread_create(&thread, NULL, bump, (void *)-1);
  pthread_join(thread, &result);
  EXPECT(result, 99 + 0 + 10);
  EXPECT(bump((void *)1), 103 + 3 + 12);
  return 0;
}
