// A thread that may be cancelled at any instruction. Where an inlined frame is being closed, a cleanup would find the
// stack a word too low. A shadow stack would lack the inlined frames that the unwinder passes.
//@ copied: spinning
//@ flags: -pthread -fexceptions
//@ build: gcc -O2 pie -fcf-protection=none
//@ inlined: plain>tally
//@ not-inlined: spin
//@ build: gcc -O2 nopie -fcf-protection -Wl,-z,shstk
//@ not-inlined: spin tally
//@ aarch64: -O2 gcc
#include "test.h"
#include <pthread.h>

static volatile long cleanups, total;

static void clean_up(void *amount) { cleanups += (long)amount; }

OPAQUE void spin(long rounds) {
  for (; rounds != 0; rounds--) total++;
}

OPAQUE long tally(long n) { return total += n; }
OPAQUE long plain(long n) { return tally(n) + 1; }

OPAQUE void *spinning(void *rounds) {
  pthread_cleanup_push(clean_up, (void *)7);
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  for (int i = 0; i < 20000; i++) spin((long)rounds);
  pthread_cleanup_pop(0);
  return NULL;
}

int main(int argc, char **argv) {
  spinning((void *)1);
  for (int i = 0; i < 20000; i++) plain(1);
  EXPECT(total, 40000);
  if (argc == 1) return 0;

  pthread_t thread;
  pthread_create(&thread, NULL, spinning, (void *)-1);
  while (total == 40000) sched_yield();
  pthread_cancel(thread);
  pthread_join(thread, NULL);
  EXPECT(cleanups, 7);
  return 0;
}
