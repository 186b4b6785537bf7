// Crashpad finds a program's settings through a note that holds their distance from itself. No relocation says so.
//@ copied: find_settings
//@ build: gcc -O2 nopie
//@ build: gcc -O2 pie
//@ may-refuse: program headers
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

OPAQUE char *find_settings(void) {
  IN_COPY();
  char *base = (char *)__ehdr_start;
  ElfW(Ehdr) *file = (ElfW(Ehdr) *)base;
  ElfW(Phdr) *headers = (ElfW(Phdr) *)(base + file->e_phoff);
  for (int i = 0; i < file->e_phnum; i++) {
    if (headers[i].p_type != PT_NOTE) continue;
    for (char *at = base + headers[i].p_offset, *end = at + headers[i].p_filesz; at + 20 <= end; at += 4) {
      long distance;
      memcpy(&distance, at + 12, sizeof distance);
      if (memcmp(at, "Crashpad", 9) == 0) return at + 12 + distance;
    }
  }
  return 0;
}

int main(int argc, char **argv) {
  EXPECT(find_settings() == (char *)&settings, 1);
  if (argc > 1) EXPECT(*(long *)find_settings(), 42);
  return 0;
}
