// Catching by type, rethrowing and cleanups. Training throws one type, so handlers are both hot and cold.
//@ build: g++ -O2 pie
//@ build: g++ -O2 pie mold strip
//@ build: g++ -O0 nopie gold
//@ build: g++ -Os pie lld -fcf-protection
//@ build: g++ -O2 static
//@ build: g++ -O2 static-pie strip
//@ build: clang++-22 -O2 pie lld strip
//@ build: clang++-22 -O0 pie -g
//@ build: clang++-22 -O2 nopie -fbasic-block-sections=all -DBLOCK_SECTIONS
//@ build: clang++-22 -Os static lld strip
//@ aarch64:
#include "test.h"

struct Base {
  virtual ~Base() {}
  virtual long code() const { return 20; }
};

struct Derived : Base {
  long code() const override { return 30; }
};

static long cleaned;

struct Cleanup {
  long digit;
  __attribute__((always_inline)) ~Cleanup() {
    IN_COPY();
    cleaned = cleaned * 10 + digit;
  }
};

OPAQUE void fail(int kind) {
  Cleanup cleanup{1};
  if (kind == 1) throw 10;
  if (kind == 2) throw Base();
  if (kind == 3) throw Derived();
  if (kind == 4) throw "text";
  if (kind == 5) throw 2.5;
}

// Has no landing pad, but saves registers that the unwinder must restore.
OPAQUE long pass_through(int kind) {
  long a = HIDE(1L), b = HIDE(2L), c = HIDE(3L), d = HIDE(4L), e = HIDE(5L);
  fail(kind);
  return HIDE(a) + HIDE(b) + HIDE(c) + HIDE(d) + HIDE(e);
}

OPAQUE long translate(int kind) {
  Cleanup cleanup{2};
  try {
    return pass_through(kind);
  } catch (const char *) {
    IN_COPY();
    throw 40;
  } catch (const Derived &) {
    IN_COPY();
    Cleanup in_handler{3};
    throw;
  }
}

OPAQUE long classify(int kind) {
  long kept = HIDE(1000L);
  cleaned = 0;
  try {
    return kept + translate(kind);
  } catch (int number) {
    IN_COPY();
    return kept + number;
  } catch (const Base &error) {
#ifndef BLOCK_SECTIONS // this block is then a function whose landing pad lies in another and has a pad itself, so it stays
    IN_COPY();
#endif
    return kept + error.code();
  } catch (...) {
    IN_COPY();
    return kept + 50;
  }
}

int main(int argc, char **) {
  static const long results[] = {1015, 1010, 1020, 1030, 1040, 1050};
  for (int kind = 0; kind < (argc == 1 ? 2 : 6); kind++) {
    EXPECT(classify(kind), results[kind]);
    EXPECT(cleaned, kind == 3 ? 132 : 12);
  }
}
