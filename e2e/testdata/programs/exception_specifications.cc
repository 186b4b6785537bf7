// A specification is a negative filter, whose list of types lies beyond the end of the LSDA's type table.
//@ flags: -std=c++14 -Wno-deprecated -Wno-deprecated-declarations
//@ build: g++ -O2 pie
//@ build: g++ -O2 nopie strip
//@ build: clang++-22 -O2 pie lld
//@ aarch64:
#include "test.h"
#include <exception>

OPAQUE void fail(int kind) {
  if (kind == 1) throw 1;
  if (kind == 2) throw 2L;
  if (kind == 3) throw 3.0;
}

OPAQUE void only_integers(int kind) throw(int, long) {
  IN_COPY();
  fail(kind);
}

OPAQUE long classify(int kind) {
  try {
    only_integers(kind);
    return 0;
  } catch (int number) {
    IN_COPY();
    return 10 + number;
  } catch (long number) {
    IN_COPY();
    return 20 + number;
  } catch (...) {
    return -1;
  }
}

int main(int argc, char **) {
  std::set_unexpected([] { throw 9L; });
  EXPECT(classify(0), 0);
  EXPECT(classify(1), 11);
  if (argc == 1) return 0;
  EXPECT(classify(2), 22);
  EXPECT(classify(3), 29);
}
