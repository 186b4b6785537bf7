// These interpreters depend on where their labels lie, so their labels must keep their addresses.
//@ copied: joined compact faulting
//@ build: gcc -O2 pie -fno-reorder-blocks -fno-crossjumping -fno-gcse
//@ aarch64: gcc -O2 pie --param=max-goto-duplication-insns=0
//@ flags: -fno-reorder-blocks -fno-crossjumping -fno-gcse
#define _GNU_SOURCE
#include "test.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

// The code between pairs of labels is copied into one piece, which is then run.
static const void *const *pieces;

#ifdef __aarch64__
#define ON_EACH(x86, aarch64) aarch64
#else
#define ON_EACH(x86, aarch64) x86
#endif

OPAQUE static long joined(const void **code) {
  static const void *const bounds[] = {&&add, &&add_end, &&twice, &&twice_end, &&next, &&next_end, &&stop};
  if (!code) {
    pieces = bounds;
    return 0;
  }
  register long value __asm__(ON_EACH("r8", "x8")) = 1;
  register const void **at __asm__(ON_EACH("r9", "x9")) = code + 1;
  __asm__ volatile("" : "+r"(value), "+r"(at));
  goto **code;
add: __asm__ volatile(ON_EACH("add $3, %0", "add %0, %0, 3") : "+r"(value), "+r"(at));
add_end: __asm__ volatile(ON_EACH("inc %0", "add %0, %0, 1") : "+r"(value), "+r"(at)); goto **at++;
twice: __asm__ volatile(ON_EACH("add %0, %0", "lsl %0, %0, 1") : "+r"(value), "+r"(at));
twice_end: __asm__ volatile(ON_EACH("dec %0", "sub %0, %0, 1") : "+r"(value), "+r"(at)); goto **at++;
next: __asm__ volatile(ON_EACH("jmp *(%1)", "ldr x16, [%1]; br x16") : "+r"(value), "+r"(at));
next_end: __asm__ volatile(ON_EACH("neg %0", "neg %0, %0") : "+r"(value), "+r"(at)); goto **at++;
stop: return value;
}

OPAQUE static long join_and_run(const char *text) {
  char *start = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *end = start;
  for (; *text; text++) {
    const char *from = pieces[2 * (*text - '0')], *to = pieces[2 * (*text - '0') + 1];
    end = mempcpy(end, from, to - from);
  }
  __builtin___clear_cache(start, end);
  const void *code[] = {start, pieces[6]};
  return joined(code);
}

// The bytecode holds short distances from the first label.
static const void *const *targets;
static const char *volatile base;

OPAQUE static long compact(const short *code) {
  static const void *const handlers[] = {&&stop, &&add, &&twice};
  if (!code) {
    targets = handlers;
    return 0;
  }
  long value = 1;
  goto *(base + *code++);
add: value += 3; goto *(base + *code++);
twice: value *= 2; goto *(base + *code++);
stop: return value;
}

OPAQUE static long compress_and_run(const char *text) {
  short code[16];
  base = targets[0];
  for (int i = 0; text[i]; i++) code[i] = (const char *)targets[text[i] - '0'] - base;
  return compact(code);
}

// A signal handler finds the operation that failed by the label before the pc.
static const void *const *operations;
static sigjmp_buf recovery;

OPAQUE static long faulting(const void **code, volatile long *address) {
  static const void *const handlers[] = {&&stop, &&load, &&store, &&negate};
  if (!code) {
    operations = handlers;
    return 0;
  }
  long value = 1;
  goto **code++;
load: value += *address; goto **code++;
store: *address = value; goto **code++;
negate: value = -value; goto **code++;
stop: return value;
}

static void on_fault(int signal, siginfo_t *info, void *context) {
  uintptr_t pc = PC_OF(context), nearest = 0;
  int failed = -1;
  for (int op = 0; op < 4; op++) {
    uintptr_t label = (uintptr_t)operations[op];
    if (label <= pc && label > nearest) nearest = label, failed = op;
  }
  siglongjmp(recovery, pc - nearest < 64 ? 10 + failed : 1);
}

OPAQUE static long fault_in(int op, long *address) {
  const void *code[] = {operations[3], operations[op], operations[0]};
  int failure = sigsetjmp(recovery, 1);
  return failure ? failure : faulting(code, address);
}

int main(int argc, char **argv) {
  joined(NULL);
  compact(NULL);
  faulting(NULL, NULL);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
  EXPECT(join_and_run("0102"), 11);
  EXPECT(compress_and_run("1210"), 11);
  EXPECT(fault_in(1, &(long){5}), 4);
  if (argc == 1) return 0;
  EXPECT(fault_in(1, NULL), 11);
  EXPECT(fault_in(2, NULL), 12);
  return 0;
}
