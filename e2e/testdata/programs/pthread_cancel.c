// Cancellation unwinds the thread and runs its cleanups, by landing pads with -fexceptions and by longjmp without.
//@ flags: -pthread
//@ build: gcc -O2 pie -fexceptions
//@ build: gcc -O2 nopie strip
//@ build: gcc -O2 static -fexceptions strip
//@ build: clang-22 -O2 static-pie lld -fexceptions
//@ build: musl-gcc -O2 static
//@ aarch64: -fexceptions
#include "test.h"
#include <pthread.h>
#include <semaphore.h>

static sem_t waiting;
static long cleaned;

OPAQUE void clean(void *digit) {
  IN_COPY();
  cleaned = cleaned * 10 + (long)digit;
}

OPAQUE void inner(long blocks) {
  pthread_cleanup_push(clean, (void *)1);
  IN_COPY();
  if (blocks) {
    IN_COPY(); // before the post, as its write is a cancellation point
    sem_post(&waiting);
    pause();
  }
  pthread_exit(NULL);
  pthread_cleanup_pop(0);
}

OPAQUE void *outer(void *blocks) {
  pthread_cleanup_push(clean, (void *)2);
  IN_COPY();
  inner((long)blocks);
  pthread_cleanup_pop(0);
  return NULL;
}

static void *result_of_thread(long blocks) {
  pthread_t thread;
  void *result;
  pthread_create(&thread, NULL, outer, (void *)blocks);
  if (blocks) {
    sem_wait(&waiting);
    pthread_cancel(thread);
  }
  pthread_join(thread, &result);
  return result;
}

int main(int argc, char **argv) {
  sem_init(&waiting, 0, 0);
  EXPECT(result_of_thread(0), 0);
  EXPECT(cleaned, 12);
  if (argc == 1) return 0;
  EXPECT(result_of_thread(1) == PTHREAD_CANCELED, 1);
  EXPECT(cleaned, 1212);
  return 0;
}
