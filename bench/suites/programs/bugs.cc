// Has a bug for each sanitizer, and commits the one that its argument names. With "none", the same code runs rightly.
#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "maps.h"

#define BUG extern "C" __attribute__((noinline))

static char *volatile block;
static volatile int shared;

BUG void bug_allocate() { block = static_cast<char *>(malloc(16)); }
BUG void bug_release() { free(block); }
BUG int bug_read(const volatile char *at) { return *at; }
BUG void bug_fill(size_t size) { memset(block, 1, size); }
BUG void bug_add(int amount) { shared = amount + 1; }

BUG void bug_stack(int index) {
  char local[8] = {};
  shared = bug_read(local + index);
}

// The exception leaves frames whose stack AddressSanitizer has poisoned.
BUG void bug_throw(int depth) {
  char local[32] = {};
  if (depth == 0) throw bug_read(local);
  bug_throw(depth - 1);
  bug_read(local);
}

// The flag is relaxed, so it orders the two writes in time but leaves them a race.
static int written;

BUG void *bug_thread(void *) {
  bug_add(1);
  __atomic_store_n(&written, 1, __ATOMIC_RELAXED);
  return nullptr;
}

BUG void bug_race(bool racing) {
  pthread_t thread;
  pthread_create(&thread, nullptr, bug_thread, nullptr);
  while (!__atomic_load_n(&written, __ATOMIC_RELAXED)) sched_yield();
  if (racing) bug_add(2);
  pthread_join(thread, nullptr);
}

BUG void bug_round(const char *bug) {
  auto is = [bug](const char *name) { return strcmp(bug, name) == 0; };
  bug_allocate();
  bug_fill(is("overflow") ? 17 : 16);
  bug_read(is("segfault") ? reinterpret_cast<char *>(8) : block);
  if (!is("leak")) bug_release();
  if (is("use-after-free")) bug_read(block);
  bug_stack(is("stack") ? 8 : 0);
  bug_add(is("arithmetic") ? INT_MAX : 0);
}

int main(int, char **argv) {
  save_maps();
  for (int i = 0; i < 1000; i++) bug_round(argv[1]);
  try {
    bug_throw(5);
  } catch (int) {
    bug_race(strcmp(argv[1], "race") == 0);
  }
}
