// Exceptions cross from a library to the program and back.
//@ library: library_exceptions.cc
//@ build: g++ -O2 pie
//@ build: g++ -O2 nopie gold strip
//@ build: g++ -Os pie mold
//@ build: clang++-22 -O2 pie lld strip
//@ aarch64:
#include "library_exceptions.h"
#include "test.h"

OPAQUE void callback(int kind) {
  IN_COPY();
  if (kind == 2) throw Error{20};
  if (kind == 3) throw 30;
}

OPAQUE long attempt(int kind) {
  try {
    return visit(callback, kind);
  } catch (const Error &error) {
    IN_COPY();
    return error.code;
  } catch (int number) {
    IN_COPY();
    return number;
  }
}

int main(int argc, char **) {
  static const long results[] = {0, 10, -20, 30};
  for (int kind = 0; kind < (argc == 1 ? 2 : 4); kind++) {
    EXPECT(attempt(kind), results[kind]);
    EXPECT(finished_visits(), kind + 1);
  }
}
