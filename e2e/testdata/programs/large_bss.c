// Zeroed memory lies between the old code and the copies, and takes no room in the original's file.
//@ build: gcc -O2 pie bfd
//@ aarch64:
#include "test.h"

static char zeros[256 << 10];

OPAQUE long fill(long step) {
  long total = 0;
  IN_COPY();
  for (size_t i = 0; i < sizeof zeros; i += step) total += ++zeros[i];
  return total;
}

int main(int argc, char **argv) {
  EXPECT(fill(4096), 64);
  if (argc > 1) EXPECT(fill(2048), 192);
  return 0;
}
