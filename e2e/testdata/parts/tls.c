#include "test.h"

__thread long exported = 10;
static __thread long internal = 1;

long bump_part(long by) {
  IN_COPY();
  if (by > 0) exported += by;
  return internal += by;
}
