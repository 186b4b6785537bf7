// A function has one address in code, in data, in another module and for dlsym.
//@ library: function_pointers.c
//@ copied: in_program in_library
//@ build: gcc -O2 pie
//@ build: gcc -O2 nopie gold strip
//@ build: gcc -O2 pie mold -fno-plt
//@ build: clang-22 -O2 pie lld relr strip
//@ aarch64: gcc
//@ aarch64: clang -O2
#include "test.h"
#include <dlfcn.h>

typedef long function(long);

function in_library;
function *address_seen_by_library(int own);
extern function *const library_table[2];

OPAQUE long in_program(long x) {
  IN_COPY();
  return x + 1;
}

function *volatile program_table[] = {in_program, in_library};

int main(int argc, char **argv) {
  EXPECT(program_table[0](1) + program_table[1](1), 12);
  EXPECT(program_table[0] == in_program && program_table[1] == in_library, 1);
  if (argc == 1) return 0;
  for (int i = 0; i < 2; i++) {
    EXPECT(address_seen_by_library(i) == program_table[i], 1);
    EXPECT(library_table[i] == program_table[i], 1);
  }
  EXPECT(dlsym(RTLD_DEFAULT, "in_program") == (void *)in_program, 1);
  EXPECT(dlsym(RTLD_DEFAULT, "in_library") == (void *)in_library, 1);
  EXPECT(in_library(-4), 3);
  return 0;
}
