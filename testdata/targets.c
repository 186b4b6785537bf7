// Indirect calls of each form, whose targets are known.
#include <signal.h>
#include <stdlib.h>

#define APART __attribute__((noipa))

typedef int (*step)(int);

APART int common(int n) { return n + 1; }
APART int rare(int n) { return n + 2; }
APART int late(int n) { return n + 3; }

step global = rare;

APART int by_register(step f, int n) { return f(n) + 1; }
APART int by_memory(step *f, int n) { return f[1](n) + 1; }
APART int by_global(int n) { return global(n) + 1; }
APART int by_tail(step f, int n) { return f(n); }
APART int by_import(step f, int n) { return f(n) + 1; }

int by_stack(step f, int n);
__asm__(".text\n.type by_stack, @function\nby_stack: .cfi_startproc\n"
        "push %rdi\n.cfi_adjust_cfa_offset 8\n"
        "mov %esi, %edi\ncall *(%rsp)\n"
        "pop %rdi\n.cfi_adjust_cfa_offset -8\n"
        "ret\n.cfi_endproc\n.size by_stack, .-by_stack");

int main(int argc, char **argv) {
  int sum = 0;
  for (int i = 0; i < 32000; i++) {
    step pair[2] = {0, i % 4 ? common : rare};
    sum += by_register(pair[1], 0) + by_memory(pair, 0) + by_stack(pair[1], 0) + by_global(0);
    sum += by_tail(i < 24000 ? common : late, 0) + by_import(abs, 0);
  }
  if (argv[1][0] == 'k') raise(SIGKILL);
  return sum != 360000;
}
