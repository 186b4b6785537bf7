// With packed relocations, a static PIE has an empty .rela.dyn and tiny symbol tables, as ldconfig does.
// Only the PLT's relocations, which choose the string functions at start-up, can give room for program headers.
//@ copied: measure
//@ build: gcc -O2 static-pie bfd relr -Wl,--hash-style=gnu
//@ build: gcc -O2 static-pie bfd relr -Wl,--hash-style=both strip
#include "test.h"

static const char *volatile words[] = {"ore", "crucible", "ingot"};

OPAQUE long measure(int i) {
  IN_COPY();
  return strlen(words[i]) + (strchr(words[i], 'o') != 0);
}

int main(int argc, char **argv) {
  EXPECT(measure(0), 4);
  if (argc > 1) EXPECT(measure(1) + measure(2), 14);
  return 0;
}
