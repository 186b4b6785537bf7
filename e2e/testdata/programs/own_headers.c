// A program finds its headers through the linker's symbol. It counts its symbols by the distance to their names,
// as the runtime of Clang's control-flow integrity does.
//@ build: gcc -O2 pie bfd -rdynamic -DSYMBOLS_BEFORE_NAMES
//@ build: gcc -O2 nopie bfd -rdynamic -DSYMBOLS_BEFORE_NAMES
//@ build: gcc -O2 pie gold -rdynamic -DSYMBOLS_BEFORE_NAMES
//@ build: clang-22 -O2 pie lld -rdynamic -DSYMBOLS_BEFORE_NAMES
//@ build: gcc -O2 static
//@ build: gcc -O2 static-pie
//@ aarch64:
#include "test.h"
#include <link.h>
#include <sys/auxv.h>

OPAQUE long has_headers_in_force(void) {
  const ElfW(Ehdr) *file = (const ElfW(Ehdr) *)__ehdr_start;
  IN_COPY();
  return file->e_phnum == getauxval(AT_PHNUM) && (uintptr_t)file + file->e_phoff == getauxval(AT_PHDR);
}

#ifdef SYMBOLS_BEFORE_NAMES
OPAQUE long finds_symbol(const char *name) {
  const ElfW(Sym) *symbol = NULL;
  const char *names = NULL;
  for (const ElfW(Dyn) *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_SYMTAB) symbol = (const ElfW(Sym) *)entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRTAB) names = (const char *)entry->d_un.d_ptr;
  }
  for (; (const char *)(symbol + 1) <= names; symbol++) {
    if (strcmp(names + symbol->st_name, name) == 0) return 1;
  }
  return 0;
}
#else
#define finds_symbol(name) 1
#endif

int main(int argc, char **argv) {
  EXPECT(has_headers_in_force(), 1);
  if (argc > 1) EXPECT(finds_symbol("has_headers_in_force"), 1);
  return 0;
}
