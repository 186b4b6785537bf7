// Crashpad finds a program's settings through a note that holds their distance from itself. No relocation says so.
//@ copied: find_settings
//@ build: gcc -O2 nopie
//@ build: gcc -O2 pie
//@ build: clang-22 -O2 pie lld strip
//@ aarch64:
#include "test.h"
#include <link.h>

long settings = 42;

__asm__(".pushsection .note.crashpad.info, \"a\", @note\n"
        ".balign 4\n"
        ".long 9, 8, 0x4f464e49\n"
        ".asciz \"Crashpad\"\n"
        ".balign 4\n"
        ".quad settings - .\n"
        ".popsection");

OPAQUE int search(struct dl_phdr_info *module, size_t size, void *found) {
  IN_COPY();
  for (const ElfW(Phdr) *header = module->dlpi_phdr; header < module->dlpi_phdr + module->dlpi_phnum; header++) {
    if (header->p_type != PT_NOTE) continue;
    for (char *at = (char *)module->dlpi_addr + header->p_vaddr, *end = at + header->p_filesz; at + 20 <= end; at += 4) {
      long distance;
      memcpy(&distance, at + 12, sizeof distance);
      if (memcmp(at, "Crashpad", 9) == 0) *(char **)found = at + 12 + distance;
    }
  }
  return 1;
}

OPAQUE char *find_settings(void) {
  char *found = NULL;
  dl_iterate_phdr(search, &found);
  return found;
}

int main(int argc, char **argv) {
  EXPECT(find_settings() == (char *)&settings, 1);
  if (argc > 1) EXPECT(*(long *)find_settings(), 42);
  return 0;
}
