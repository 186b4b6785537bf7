#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile long sink;
static long milliseconds;

__attribute__((noinline)) void *spin(void *unused) {
  struct timespec used;
  do {
    for (int i = 0; i < 1000000; i++) sink += i;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  } while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds);
  return unused;
}

__attribute__((noinline)) void *worker(void *unused) { return (char *)spin(unused) + 1; }

// Only the second thread works, for as long as the argument says.
int main(int argc, char **argv) {
  pthread_t thread;
  milliseconds = atol(argv[1]);
  pthread_create(&thread, NULL, worker, NULL);
  puts("started");
  fflush(stdout);
  return pthread_join(thread, NULL);
}
