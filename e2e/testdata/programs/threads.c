// Threads and forked children run the same copies, and share the same counters.
//@ flags: -pthread
//@ build: gcc -O2 pie
//@ build: clang-22 -O2 static-pie strip
//@ build: musl-gcc -O2 pie
//@ aarch64:
#include "test.h"
#include <pthread.h>
#include <sys/wait.h>

enum { rounds = 30000 };
static long total;

OPAQUE void *work(void *argument) {
  long sum = 0;
  for (long i = 0; i < rounds; i++) {
    if (HIDE(i) % 3 == 0) sum += (long)argument;
    else __atomic_fetch_add(&total, 1, __ATOMIC_RELAXED);
  }
  IN_COPY();
  return (void *)sum;
}

OPAQUE int status_of_child(void) {
  int status;
  pid_t child = fork();
  if (child == 0) _exit((long)work((void *)1) / 1000);
  waitpid(child, &status, 0);
  return WEXITSTATUS(status);
}

int main(int argc, char **argv) {
  pthread_t threads[4];
  long count = argc == 1 ? 2 : 4;
  for (long i = 0; i < count; i++) pthread_create(&threads[i], NULL, work, (void *)i);
  for (long i = 0; i < count; i++) {
    void *sum;
    pthread_join(threads[i], &sum);
    EXPECT(sum, i * rounds / 3);
  }
  EXPECT(total, count * rounds * 2 / 3);
  if (argc > 1) EXPECT(status_of_child(), 10);
  return 0;
}
