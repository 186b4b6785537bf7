// A runtime's own personality routine may take the address of an exception table for the function's identity, as D's do.
// A function with such a routine stays. If a stripped file does not say whose the routine is, it is copied in one piece.
//@ build: gcc -O2 pie
//@ not-copied: guarded
//@ build: gcc -O2 pie strip
//@ copied: guarded
//@ build: gcc -O2 nopie strip
//@ aarch64: symbols
//@ not-copied: guarded
#include "test.h"
#include <unwind.h>

static void *table_seen;

_Unwind_Reason_Code own_personality(int version, _Unwind_Action actions, _Unwind_Exception_Class class,
                                    struct _Unwind_Exception *exception, struct _Unwind_Context *context) {
  table_seen = _Unwind_GetLanguageSpecificData(context);
  return _URC_CONTINUE_UNWIND;
}

// Nothing catches the exception, so the search returns.
OPAQUE void *search(void) {
  static struct _Unwind_Exception exception;
  IN_COPY();
  table_seen = NULL;
  _Unwind_RaiseException(&exception);
  return table_seen;
}

void *guarded(long rarely);

__asm__(".p2align 4\n"
        ".type guarded, @function\n"
        "guarded: .cfi_startproc\n"
        "  .cfi_personality 0x1b, own_personality\n"
        "  .cfi_lsda 0x1b, .Ltable\n"
#ifdef __aarch64__
        "  str x30, [sp, #-16]!; .cfi_adjust_cfa_offset 16; .cfi_rel_offset x30, 0\n"
        "  cbnz x0, 1f\n"
        "  bl search\n"
        "  b 2f\n"
        "1: mov x0, #0; bl search\n"
        "2: ldr x30, [sp], #16; .cfi_adjust_cfa_offset -16; .cfi_restore x30\n"
#else
        "  sub $8, %rsp; .cfi_adjust_cfa_offset 8\n"
        "  test %rdi, %rdi; jnz 1f\n"
        "  call search\n"
        "  jmp 2f\n"
        "1: xor %eax, %eax; xor %edx, %edx; call search\n"
        "2: add $8, %rsp; .cfi_adjust_cfa_offset -8\n"
#endif
        "  ret\n"
        ".Lend: .cfi_endproc\n"
        ".size guarded, . - guarded\n"
        ".pushsection .gcc_except_table, \"a\"\n"
        ".Ltable: .byte 0xff, 0xff, 1, 4, 0, .Lend - guarded, 0, 0\n"
        ".popsection");

int main(int argc, char **argv) {
  EXPECT(guarded(0) != NULL, 1);
  if (argc > 1) EXPECT(guarded(0) == guarded(1), 1);
  return 0;
}
