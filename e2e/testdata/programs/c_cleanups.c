// C has a personality routine too, for cleanups. That of compiler-rt has the name of libgcc's, but finds landing pads
// only by their distance from the start of the FDE.
//@ copied: descend
//@ flags: -fexceptions -pthread
//@ build: gcc -O2 pie
//@ build: clang-22 -O2 pie --rtlib=compiler-rt --unwindlib=libgcc
//@ build: clang-22 -O2 nopie strip --rtlib=compiler-rt --unwindlib=libgcc
//@ aarch64:
#include "test.h"
#include <pthread.h>

static long released;

OPAQUE void release(long *depth) { released += *depth; }

OPAQUE void step(long depth, long last) {
  if (depth == last) pthread_exit(NULL);
}

OPAQUE void descend(long depth, long last) {
  __attribute__((cleanup(release))) long held = depth;
  step(depth, last);
  if (depth < 10) descend(depth + 1, last);
}

static void *work(void *last) {
  descend(1, (long)last);
  return NULL;
}

static long released_by_exit_at(long last) {
  pthread_t thread;
  released = 0;
  pthread_create(&thread, NULL, work, (void *)last);
  pthread_join(thread, NULL);
  return released;
}

int main(int argc, char **argv) {
  EXPECT(released_by_exit_at(0), 55);
  if (argc > 1) EXPECT(released_by_exit_at(4), 10);
  return 0;
}
