// A call that never returns is its function's last instruction, so its return address lies outside the function.
//@ copied: give_up
//@ status: 7
//@ build: gcc -O2 pie
//@ build: gcc -Os nopie strip
//@ build: clang-22 -O2 pie lld
//@ aarch64:
#include "test.h"
#include <execinfo.h>
#include <setjmp.h>

static jmp_buf recovery;
static int depth;

OPAQUE __attribute__((noreturn)) void leave(int status) {
  void *frames[32];
  depth = backtrace(frames, 32);
  if (status) exit(status);
  longjmp(recovery, 1);
}

OPAQUE __attribute__((noreturn)) void give_up(int status) {
  IN_COPY();
  printf("giving up with %d\n", status);
  leave(status);
}

int main(int argc, char **argv) {
  void *frames[32];
  if (!setjmp(recovery)) give_up(0);
  EXPECT(depth - backtrace(frames, 32), 2);
  if (argc > 1) give_up(7);
  return 0;
}
