// For AArch64: each form of indirect call, and each way of entering a function, in the main thread and in others.
#include <pthread.h>
#include <stdio.h>

#define APART __attribute__((noipa))

typedef long (*step)(long);

APART long common(long n) { return n + 1; }
APART long rare(long n) { return n + 2; }

#ifndef FILLER
#define FILLER 0
#endif

APART long by_register(step f, long n) {
  n = f(n) + 1;
  if (__builtin_expect(n < 0, 0)) __asm__ volatile(".rept %c0\nadd x0, x0, #0\n.endr" : : "i"(FILLER));
  return n;
}

APART long by_tail(step f, long n) { return f(n); }

// Each of these has a value in x14 to x17 at its call, and adds them up afterwards. Both targets leave them alone.
#define CROWDED(name, reg)                                                                                      \
  long name(step f, long n);                                                                                    \
  __asm__(".text\n.type " #name ", %function\n" #name ": .cfi_startproc\nbti c\n"                               \
          "stp x29, x30, [sp, #-16]!\n.cfi_def_cfa_offset 16\n.cfi_offset 29, -16\n.cfi_offset 30, -8\n"        \
          "mov x14, #1\nmov x15, #2\nmov x16, #3\nmov x17, #4\n"                                                \
          "mov " #reg ", x0\nmov x0, x1\nblr " #reg "\nmov " #reg ", #0\n"                                      \
          "add x0, x0, x14\nadd x0, x0, x15\nadd x0, x0, x16\nadd x0, x0, x17\n"                                \
          "ldp x29, x30, [sp], #16\n.cfi_def_cfa_offset 0\n.cfi_restore 29\n.cfi_restore 30\n"                  \
          "ret\n.cfi_endproc\n.size " #name ", .-" #name);
CROWDED(by_x14, x14)
CROWDED(by_x16, x16)
CROWDED(by_x30, x30)

#ifndef ROUNDS
#define ROUNDS 64000
#endif

APART void *work(void *sum) {
  for (int i = 0; i < ROUNDS; i++) {
    step f = i % 4 ? common : rare;
    *(long *)sum += by_register(f, i) + by_tail(f, i) + by_x14(f, i) + by_x16(f, i) + by_x30(f, i);
  }
  return 0;
}

int main(int argc, char **argv) {
  long sum = 0;
  pthread_t thread;
  if (argc == 1 || argv[1][0] == 'm') work(&sum);
  if (argc == 1 || argv[1][0] == 't') {
    pthread_create(&thread, 0, work, &sum);
    pthread_join(thread, 0);
  }
  printf("%ld\n", sum);
}
