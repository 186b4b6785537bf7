// A program steps through itself: RAISE_TRAP sends it SIGTRAP, and the handler asks for the next with trap_after_next.
#include <signal.h>
#include <stdint.h>
#include <ucontext.h>

#ifdef __aarch64__
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define A_PRESERVED_REGISTER "x19"
#define PRESERVED_COLUMNS 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 72, 79

// The signal comes at the instruction after the system call. Process 0 would be the whole group.
#define RAISE_TRAP() \
  do { \
    long process = getpid(); \
    __asm__ volatile("mov x0, %0; mov x1, %1; mov x8, %2; svc 0" ::"r"(process), "i"(SIGTRAP), "i"(SYS_kill) \
                     : "x0", "x1", "x8", "memory"); \
  } while (0)

static void replace_instruction(uint32_t *place, uint32_t instruction) {
  uintptr_t page = getpagesize();
  mprotect((void *)((uintptr_t)place & -page), page, PROT_READ | PROT_WRITE | PROT_EXEC);
  *place = instruction;
  __builtin___clear_cache((char *)place, (char *)(place + 1));
}

// Where the instruction at the pc leads, if it branches.
static uint32_t *target_of(const mcontext_t *state) {
  uint32_t *pc = (uint32_t *)state->pc, w = *pc;
  if ((w & 0x7c000000) == 0x14000000) return pc + ((int32_t)(w << 6) >> 6);                                   // b, bl
  if ((w & 0x7e000000) == 0x34000000 || (w & 0xff000000) == 0x54000000) return pc + ((int32_t)(w << 8) >> 13); // cbz, b.eq
  if ((w & 0x7e000000) == 0x36000000) return pc + ((int32_t)(w << 13) >> 18);                                 // tbz
  if ((w & 0xff9ffc1f) == 0xd61f0000) return (uint32_t *)state->regs[w >> 5 & 31];                            // br, ret
  return pc + 1;
}

// No flag makes this processor step, so each instruction that may come next is replaced by a trap.
static void trap_after_next(mcontext_t *state, int wanted) {
  static uint32_t *places[2], replaced[2];
  for (int i = 1; i >= 0; i--) {
    if (places[i]) replace_instruction(places[i], replaced[i]);
  }
  places[0] = wanted ? (uint32_t *)state->pc + 1 : NULL;
  places[1] = wanted ? target_of(state) : NULL;
  for (int i = 0; wanted && i < 2; i++) {
    replaced[i] = *places[i];
    replace_instruction(places[i], 0xd4200000); // brk
  }
}
#else
#define A_PRESERVED_REGISTER "rbx"
#define PRESERVED_COLUMNS 3, 6, 12, 13, 14, 15
#define RAISE_TRAP() __asm__ volatile("int3" ::: "memory")

static inline void trap_after_next(mcontext_t *state, int wanted) {
  const greg_t trap_flag = 0x100;
  greg_t *flags = &state->gregs[REG_EFL];
  *flags = wanted ? *flags | trap_flag : *flags & ~trap_flag;
}
#endif
