// An unwind row holds an address as a distance from the row's own bytes, which must therefore not move.
// GNU ld 2.40 gets that distance wrong itself.
//@ not-copied: claims_rbx
//@ build: gcc -O2 pie lld
//@ build: gcc -O2 static lld strip -Wl,--eh-frame-hdr
#include "test.h"
#include <unwind.h>

long marker;

static _Unwind_Reason_Code look_at(struct _Unwind_Context *context, void *found) {
  enum { rbx = 3 };
  if (_Unwind_GetGR(context, rbx) == (uintptr_t)&marker) *(int *)found = 1;
  return _URC_NO_REASON;
}

OPAQUE int unwinds_to_marker(void) {
  int found = 0;
  IN_COPY();
  _Unwind_Backtrace(look_at, &found);
  return found;
}

int claims_rbx(void);

__asm__(".p2align 4\n"
        ".type claims_rbx, @function\n"
        "claims_rbx: .cfi_startproc\n"
        "  push %rbx; .cfi_adjust_cfa_offset 8\n"
        "  .cfi_val_encoded_addr %rbx, 0x1b, marker\n"
        "  xor %ebx, %ebx\n"
        "  call unwinds_to_marker\n"
        "  pop %rbx; .cfi_adjust_cfa_offset -8\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size claims_rbx, . - claims_rbx");

int main(int argc, char **argv) {
  EXPECT(claims_rbx(), 1);
  if (argc > 1) EXPECT(claims_rbx() + 1, 2);
  return 0;
}
