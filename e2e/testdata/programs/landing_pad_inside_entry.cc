// Only the LSDA tells of a landing pad in the first five bytes, where the entry patch would go.
//@ source: landing_pad_inside_entry.S
//@ copied: throws
//@ unpatched: throws
//@ build: g++ -O2 pie strip
#include "test.h"

extern "C" long throws(void (*function)());

int main(int argc, char **) {
  EXPECT(throws([] {}), 0);
  if (argc == 1) return 0;
  EXPECT(throws([] { throw 1; }), 1);
}
