// Inlined frames are left, and entered again, by other ways than a return: longjmp, a change of context, vfork and the
// cancellation of a thread.
//@ inlined: jumping>marking generating>yielding cancelled>polling
//@ flags: -pthread -fexceptions
//@ build: gcc -O2 pie
//@ build: gcc -O2 nopie strip -fno-omit-frame-pointer
//@ inlined: spawning>forking
//@ build: clang-22 -O2 pie -fno-omit-frame-pointer
//@ build: clang-22 -O2 nopie
//@ aarch64: -O2 pie
#include "test.h"
#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <ucontext.h>

#define RARE(condition) __builtin_expect(condition, 0)

static sigjmp_buf mark;

OPAQUE long leaving(long n) {
  if (RARE(n < 0)) siglongjmp(mark, 1);
  return n;
}

// The second return from sigsetjmp leads out of the inlined part.
OPAQUE long marking(long n) {
  if (RARE(sigsetjmp(mark, 0))) return 70;
  return leaving(n) + 1;
}

OPAQUE long jumping(long n) { return marking(n) + 1; }

static ucontext_t consumer, producer;
static long yielded;

OPAQUE long yielding(long n) {
  yielded = n;
  swapcontext(&producer, &consumer);
  return RARE(n >= 5000) ? yielded * 2 : yielded + 1;
}

OPAQUE void generating(void) {
  for (long n = 0;;) n = yielding(n);
}

OPAQUE long next(void) {
  swapcontext(&consumer, &producer);
  return yielded;
}

// The child takes a way out, on the stack that it shares with its parent.
OPAQUE long forking(long wanted) {
  pid_t child = wanted ? vfork() : 1;
  if (RARE(child == 0)) _exit(leaving(3));
  return child;
}

OPAQUE long spawning(long wanted) {
  int status = 0;
  pid_t child = forking(wanted);
  if (wanted) waitpid(child, &status, 0);
  return WEXITSTATUS(status);
}

static long cleanups;

static void clean_up(void *unused) { cleanups++; }

OPAQUE long polling(long n) {
  pthread_testcancel();
  return n + 1;
}

OPAQUE void *cancelled(void *is_cancelled) {
  long n = 0;
  pthread_cleanup_push(clean_up, NULL);
  while (n < 20000) {
    if (RARE(is_cancelled && n == 10)) pthread_cancel(pthread_self());
    n = polling(n);
  }
  pthread_cleanup_pop(0);
  return (void *)n;
}

int main(int argc, char **argv) {
  static char stack[1 << 16];
  getcontext(&producer);
  producer.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&producer, generating, 0);
  long sum = 0;
  for (long n = 0; n < 5000; n++) sum += jumping(1) + next() - n + spawning(0);
  EXPECT(sum, 15000);
  EXPECT(cancelled(NULL), 20000);
  if (argc == 1) return 0;

  EXPECT(jumping(-1), 71);
  EXPECT(next(), 5000);
  EXPECT(next(), 10000);
  EXPECT(spawning(1), 3);
  pthread_t thread;
  void *result;
  pthread_create(&thread, NULL, cancelled, &thread);
  pthread_join(thread, &result);
  EXPECT(result == PTHREAD_CANCELED, 1);
  EXPECT(cleanups, 1);
  return 0;
}
