// What every C and C++ test program uses.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Keeps a function whole and under its own name.
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

// Hides a value from the compiler, which would otherwise fold the code under test away.
#define HIDE(value) ({ __typeof__((value) + 0) hidden = (value); __asm__ volatile("" : "+r"(hidden)); hidden; })

// Keeps the call before it from becoming a jump.
#define KEEP_FRAME() __asm__ volatile("")

// Prints a result, and ends the program if it is not the right one.
#define EXPECT(value, want) expect_equal(#value, (long)(value), (long)(want))

// Reports the pc on standard error. The test wants it to lie in a copy.
#define IN_COPY() ({ report_pc(__func__, __LINE__); KEEP_FRAME(); })

// The pc in the context that a signal handler gets.
#ifdef __aarch64__
#define PC_OF(context) (((ucontext_t *)(context))->uc_mcontext.pc)
#else
#define PC_OF(context) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_RIP])
#endif

#ifdef LIBRARY
#define MODULE_NAME "libpart.so"
#else
#define MODULE_NAME "program"
#endif

extern const char __ehdr_start[] __attribute__((visibility("hidden")));

OPAQUE __attribute__((unused)) static void report_pc(const char *function, int line) {
  char text[128];
  uintptr_t offset = (uintptr_t)__builtin_return_address(0) - (uintptr_t)__ehdr_start;
  int length = snprintf(text, sizeof text, "in-copy " MODULE_NAME " %lx %s:%d\n", offset, function, line);
  if (write(2, text, length) != length) abort();
}

OPAQUE __attribute__((unused)) static void expect_equal(const char *what, long got, long want) {
  printf("%s = %ld\n", what, got);
  fflush(stdout);
  if (got != want) {
    fprintf(stderr, "%s is %ld, want %ld\n", what, got, want);
    _exit(1);
  }
}
