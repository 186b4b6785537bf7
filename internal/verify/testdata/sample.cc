// Has something of everything that the checker looks at, and runs all of it.
#include <cstdio>

#define FUNCTION __attribute__((noipa))

long total;

struct Guard {
  ~Guard() { total += 5; }
};

FUNCTION void raise(int kind) {
  Guard guard;
  if (kind == 1) throw 7;
  if (kind == 2) throw 2.5;
}

FUNCTION long handle(int kind) {
  try {
    raise(kind);
  } catch (int n) {
    return n;
  } catch (double) {
    return 11;
  }
  return 13;
}

FUNCTION long choose(int n) {
  switch (n) {
    case 0: return handle(0);
    case 1: return handle(1) * 3;
    case 2: return handle(2) + total;
    case 3: return total ^ 77;
    case 4: return total / 3;
    case 5: return -total;
  }
  return 1;
}

FUNCTION long interpret(const char *code) {
  static const void *const labels[] = {&&stop, &&add, &&call};
  long value = 1;
  goto *labels[*code++ - '0'];
add:
  value += 3;
  goto *labels[*code++ - '0'];
call:
  value += choose(value & 7);
  goto *labels[*code++ - '0'];
stop:
  return value;
}

// It is inlined, and calls a function that catches.
FUNCTION long clip(long n) {
  if (__builtin_expect(n < 100, 1)) return n ^ 21;
  return handle(n & 1) + 2;
}

int main() {
  std::printf("%ld %ld\n", clip(3), clip(301));
  for (int n = 0; n < 7; n++) std::printf("%ld\n", choose(n));
  std::printf("%ld\n", interpret("121220"));
}
