// Four threads in one loop, with a branch that is taken once, long after the loop has become hot.
#include <pthread.h>
#include <signal.h>

#define APART __attribute__((noipa))

static volatile int seen;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

APART void common(void) {}
APART void rare(void) {}
APART void once(void) { seen = 1; }

APART void step(void (*f)(void), long id, int i) {
  if (id == 3 && i == 399990) once();
  f();
  seen;
}

// The threads take turns, so that no count depends on a race.
APART void *work(void *id) {
  pthread_mutex_lock(&turn);
  for (int i = 0; i < 400000; i++) step(i % 4 ? common : rare, (long)id, i);
  pthread_mutex_unlock(&turn);
  return 0;
}

int main(int argc, char **argv) {
  pthread_t threads[4];
  for (long i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, (void *)i);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
  if (argv[1][0] == 'k') raise(SIGKILL);
  return !seen;
}
