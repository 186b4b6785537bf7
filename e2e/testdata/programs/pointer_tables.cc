// Pointers that only data holds are aimed at the copies. All pointers still compare as they did, keep their low bits
// free, and lead to what a check of control flow expects before a function.
//@ copied: only_in_data also_in_code also_as_distance tagged
//@ build: g++ -O2 pie
//@ build: g++ -O2 static-pie -fcf-protection
//@ build: clang++-22 -O2 pie lld relr strip
//@ build: clang++-22 -O2 pie -fsanitize=kcfi
//@ build: g++ -O2 pie -mcmodel=large
//@ aarch64: -O2 pie
#include "test.h"

extern "C" {
typedef long function(long);

OPAQUE long only_in_data(long x) { return x + 1; }
OPAQUE long also_in_code(long x) { return x + 2; }
OPAQUE __attribute__((used)) long also_as_distance(long x) { return x + 3; }
OPAQUE __attribute__((aligned(64))) long tagged(long x) { return x + 4; }

extern const int distance __attribute__((visibility("hidden")));
}

__asm__(".pushsection .rodata; .p2align 2; distance: .long also_as_distance - .; .popsection");

function *volatile table[] = {only_in_data, also_in_code, also_as_distance, tagged};
function *volatile again = only_in_data;

struct Shape {
  virtual long corners() const { return 0; }
  virtual long edges() const { return corners(); }
  OPAQUE long faces() const { return 1; }
};

struct Square : Shape {
  long corners() const override { return 4; }
};

typedef long (Shape::*member)() const;
volatile member members[] = {&Shape::corners, &Shape::edges, &Shape::faces, &Shape::faces};

OPAQUE long corners_of(const Shape *shape) { return shape->corners(); }

int main(int argc, char **argv) {
  for (int i = 0; i < 4; i++) EXPECT(table[i](10), 11 + i);
  if (argc == 1) return 0;
  EXPECT(table[0] == again, 1);
  EXPECT((uintptr_t)table[1] == HIDE((uintptr_t)also_in_code), 1);
  EXPECT((const char *)table[2] == (const char *)&distance + distance, 1);
#ifndef __clang__ // whose checks of control flow put their data on the boundary instead
  EXPECT(((function *)(HIDE((uintptr_t)table[3] | 63) & ~63ul))(10), 14);
#endif

  Square square;
  Shape shape;
  EXPECT(corners_of(&square) + corners_of(&shape), 4);
  for (int i = 0; i < 4; i++) {
    member m = members[i];
    EXPECT((square.*m)(), i < 2 ? 4 : 1);
  }
  EXPECT(members[2] == members[3], 1);
  return 0;
}
