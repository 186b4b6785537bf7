// A signal can arrive at any instruction, those that a rewrite adds included. This one arrives at all of them,
// and the handler must unwind to main each time.
//@ copied: stepped
//@ inlined: stepped>leaf
//@ build: gcc -O2 pie
//@ build: gcc -O2 nopie -fno-omit-frame-pointer
//@ build: clang-22 -O2 pie
#include "test.h"
#include <execinfo.h>
#include <signal.h>
#include <ucontext.h>

enum { trap_flag = 0x100 };

static void *caller_of_main;
static volatile long stepping, steps, lost;

static void step(int number, siginfo_t *info, void *context) {
  greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
  *flags = stepping ? *flags | trap_flag : *flags & ~trap_flag;
  void *frames[64];
  int count = backtrace(frames, 64);
  while (count > 0 && frames[count - 1] != caller_of_main) count--;
  steps++;
  lost += count == 0;
}

OPAQUE long leaf(long x) { return x > 20 ? x - 1 : x + 2; }

OPAQUE long stepped(const char *code) {
  long value = 1;
  for (; *code; code++) {
    switch (*code) {
    case 'a': value += leaf(value); break;
    case 'b': value *= 5; break;
    case 'c': value = leaf(value) ^ 3; break;
    case 'd': value -= 7; break;
    case 'e': value /= 3; break;
    case 'f': return leaf(value);
    }
  }
  return value;
}

int main(int argc, char **argv) {
  void *frame;
  backtrace(&frame, 1); // The first call loads the unwinder, which a handler must not do.
  caller_of_main = __builtin_return_address(0);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, NULL);
  long (*volatile through_old_entry)(const char *) = stepped;
  stepping = 1;
  __asm__ volatile("int3" ::: "memory");
  long value = through_old_entry(argc == 1 ? "ab" : "abcdezf");
  stepping = 0;
  EXPECT(value, argc == 1 ? 20 : 6);
  EXPECT(steps > 20, 1);
  EXPECT(lost, 0);
  return 0;
}
