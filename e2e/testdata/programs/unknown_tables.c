// A section or note of an unknown kind lists a call site, as a collector's stack map does, and the callee looks for it.
//@ not-copied: by_distance by_offset by_note
//@ build: gcc -O2 pie
//@ build: gcc -O2 nopie strip
//@ build: clang-22 -O2 pie lld strip
//@ aarch64:
#include "test.h"

// A position-independent program has no room for more headers if such a note cannot make way.
#ifdef __PIE__
#define NOTES ".sites"
#else
#define NOTES ".note.sites"
#endif

#pragma GCC visibility push(hidden)
extern const int32_t site_distance, noted_distance;
extern const struct { const char *function; uint32_t offset; } site_record;
#pragma GCC visibility pop

OPAQUE long is_listed(void) {
  const char *site = __builtin_return_address(0);
  IN_COPY();
  return site == (const char *)&site_distance + site_distance || site == site_record.function + site_record.offset ||
         site == (const char *)&noted_distance + noted_distance;
}

#ifdef __aarch64__
#define CALL "str x30, [sp, #-16]!; .cfi_adjust_cfa_offset 16; .cfi_rel_offset x30, 0; bl is_listed\n"
#define LEAVE "ldr x30, [sp], #16; .cfi_adjust_cfa_offset -16; .cfi_restore x30; ret\n"
#else
#define CALL "sub $8, %rsp; .cfi_adjust_cfa_offset 8; call is_listed\n"
#define LEAVE "add $8, %rsp; .cfi_adjust_cfa_offset -8; ret\n"
#endif

#define CALLER(name)                                      \
  long name(void);                                        \
  __asm__(".p2align 4; .type " #name ", @function\n"      \
          #name ": .cfi_startproc\n"                      \
          CALL ".Lin_" #name ": " LEAVE                   \
          "  .cfi_endproc; .size " #name ", . - " #name)

CALLER(by_distance);
CALLER(by_offset);
CALLER(by_note);

__asm__(".pushsection .call_sites, \"a\"; .balign 4\n"
        "site_distance: .long .Lin_by_distance - .\n"
        ".popsection\n"
        ".pushsection .frame_maps, \"aw\"; .balign 8\n"
        "site_record: .quad by_offset; .long .Lin_by_offset - by_offset\n"
        ".popsection\n"
        ".pushsection " NOTES ", \"a\"; .balign 4\n"
        ".long 4, 4, 1; .asciz \"Own\"\n"
        "noted_distance: .long .Lin_by_note - .\n"
        ".popsection");

int main(int argc, char **argv) {
  EXPECT(by_distance() + by_offset() + by_note(), 3);
  if (argc > 1) EXPECT(is_listed(), 0);
  return 0;
}
