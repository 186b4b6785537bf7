#include "test.h"

typedef long function(long);

function in_program;

OPAQUE long in_library(long x) {
  IN_COPY();
  return x < 0 ? -in_program(x) : x * 10;
}

function *const library_table[2] = {in_program, in_library};

function *address_seen_by_library(int own) { return own ? in_library : in_program; }
