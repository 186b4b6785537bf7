// A handler compares the pc with labels in another function, as libc does to cancel a system call.
//@ source: pc_range.S
//@ not-copied: guarded_load
//@ build: gcc -O2 pie -DBEGIN=__syscall_cancel_arch_start -DEND=__syscall_cancel_arch_end
//@ build: gcc -O2 pie -DBEGIN=__cp_begin -DEND=__cp_end strip
//@ build: gcc -O2 nopie -DBEGIN=guard_begin -DEND=guard_end strip
//@ aarch64: -DBEGIN=guard_begin -DEND=guard_end
#include "test.h"
#include <signal.h>
#include <ucontext.h>

extern const char BEGIN[], END[], guard_failed[];
long guarded_load(const long *address);

static void handle(int number, siginfo_t *info, void *context) {
  greg_t *pc = (greg_t *)&PC_OF(context);
  IN_COPY();
  EXPECT(*pc >= (greg_t)BEGIN && *pc < (greg_t)END, 1);
  *pc = (greg_t)guard_failed;
}

int main(int argc, char **argv) {
  IN_COPY();
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handle, .sa_flags = SA_SIGINFO}, NULL);
  long value = 8;
  EXPECT(guarded_load(&value), 8);
  if (argc == 1) return 0;
  EXPECT(guarded_load(NULL), -1);
  return 0;
}
