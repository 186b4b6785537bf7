// A handler unwinds through the signal frame. A static program holds libc's own, which must stay as it is.
//@ build: gcc -O2 pie
//@ build: clang-22 -O2 nopie strip
//@ build: gcc -O2 static
//@ not-copied: __restore_rt
//@ unpatched: __restore_rt
//@ build: gcc -O2 static-pie strip
//@ not-copied: __restore_rt
//@ unpatched: __restore_rt
//@ aarch64:
#include "test.h"
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf recovery;
static volatile long depth_in_handler;

OPAQUE void handle(int number, siginfo_t *info, void *context) {
  void *frames[64];
  IN_COPY();
  depth_in_handler = backtrace(frames, 64);
  if (number == SIGSEGV) siglongjmp(recovery, 1);
#ifdef __aarch64__
  PC_OF(context) += 4; // it is still at the brk
#endif
}

OPAQUE void trap(void) {
  IN_COPY();
#ifdef __aarch64__
  __asm__ volatile("brk #0" ::: "memory");
#else
  __asm__ volatile("int3" ::: "memory");
  IN_COPY();
#endif
  KEEP_FRAME();
}

// Faults on its first instruction, where the pc less one belongs to other code.
OPAQUE long load_word(volatile long *address) { return *address; }

// A direct call might be inlined, and then has no frame.
long (*volatile load)(volatile long *) = load_word;

int main(int argc, char **argv) {
  void *frames[64];
  volatile long base = backtrace(frames, 64);
  struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
  sigaction(SIGSEGV, &action, NULL);
  trap();
  EXPECT(depth_in_handler - base, 3);
  if (argc == 1) return load(&base) == 0;
  depth_in_handler = 0;
  if (!sigsetjmp(recovery, 1)) load(HIDE((long *)NULL));
  EXPECT(depth_in_handler - base, 3);
  return 0;
}
