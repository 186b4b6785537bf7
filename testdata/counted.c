// Calls work, and so even and odd, a known number of times, and ends in the way that its argument names.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))

volatile int sink;

FUNCTION void even(void) { sink += 2; }
FUNCTION void odd(void) { sink += 1; }
FUNCTION void once(void) { sink += 3; }

FUNCTION void work(int n) {
  for (int i = 0; i < n; i++) {
    if (i % 4 == 3) odd();
    else even();
  }
}

static jmp_buf back;
FUNCTION void leave(int how) { if (how) longjmp(back, 1); }
FUNCTION void interrupted(int how, int more) {
  if (more) leave(how);
  once();
  sink++;
}

// Its second block only loads and branches, and runs once, as far as a fault.
FUNCTION void faulting(int more, volatile int *address) {
  if (more && *address) once();
  sink++;
}

// The table is writable, so the jump cannot be followed and its targets run in the original.
FUNCTION int threaded(int op) {
  static void *volatile labels[] = {&&first, &&second};
  if (op > 1) goto second;
  goto *labels[op];
first:
  return sink + 10;
second:
  return sink * 20;
}

static void *thread(void *first) {
  if (first) once();
  work(1000000);
  return NULL;
}

FUNCTION static int resolved(void) { return 0; }
FUNCTION static void *resolver(void) { return resolved; }
int chosen(void) __attribute__((ifunc("resolver")));

int main(int argc, char **argv) {
  const char *how = argv[1];
  if (!strcmp(how, "fork") && fork()) wait(NULL);
  if (!strcmp(how, "longjmp") && !setjmp(back)) interrupted(1, 1);
  if (!strcmp(how, "fault") && !setjmp(back) && !signal(SIGSEGV, leave)) faulting(1, NULL);
  if (!strcmp(how, "threaded")) threaded(1);
  if (!strcmp(how, "threads")) {
    pthread_t a, b;
    pthread_create(&a, NULL, thread, &a);
    pthread_create(&b, NULL, thread, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
  }
  work(100);
  if (!strcmp(how, "_exit")) _exit(0);
  if (!strcmp(how, "kill")) raise(SIGKILL);
  return chosen();
}
