// Loops of a load-exclusive and a store-exclusive, some with branches between the two. The emulator lets such a store
// succeed whatever else was stored, so the test also reads the copies.
//@ copied: raise_to work
//@ flags: -pthread -mno-outline-atomics
//@ aarch64:
#include "test.h"
#include <pthread.h>

static long total, highest;
static unsigned char lock;
static long guarded;
static unsigned __int128 wide;

OPAQUE void raise_to(long value) {
  long seen = __atomic_load_n(&highest, __ATOMIC_RELAXED);
  while (seen < value && !__atomic_compare_exchange_n(&highest, &seen, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {}
}

OPAQUE void add_wide(unsigned __int128 amount) {
  unsigned __int128 expected = 0, seen;
  while ((seen = __sync_val_compare_and_swap(&wide, expected, expected + amount)) != expected) expected = seen;
}

OPAQUE void *work(void *rounds) {
  IN_COPY();
  for (long i = 1; i <= (long)rounds; i++) {
    __atomic_fetch_add(&total, i, __ATOMIC_ACQ_REL);
    raise_to(i);
    add_wide((unsigned __int128)1 << 63);
    while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) sched_yield();
    guarded++;
    __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
  }
  return NULL;
}

int main(int argc, char **argv) {
  long others = argc > 1 ? 3 : 0, rounds = 2000;
  pthread_t threads[3];
  for (int i = 0; i < others; i++) pthread_create(&threads[i], NULL, work, (void *)rounds);
  work((void *)rounds);
  for (int i = 0; i < others; i++) pthread_join(threads[i], NULL);
  EXPECT(total, (others + 1) * rounds * (rounds + 1) / 2);
  EXPECT(highest, rounds);
  EXPECT(guarded, (others + 1) * rounds);
  EXPECT(wide >> 64, (others + 1) * rounds / 2);
  return 0;
}
