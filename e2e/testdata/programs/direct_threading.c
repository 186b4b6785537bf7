// The interpreter hands out its labels, and later jumps to whatever the threaded code holds.
//@ copied: execute
//@ build: gcc -O2 pie strip
//@ build: gcc -O0 nopie
//@ build: clang-22 -O2 pie
//@ aarch64:
#include "test.h"

static const void *const *labels;

OPAQUE long execute(const void **code) {
  static const void *const handlers[] = {&&stop, &&add, &&multiply, &&negate};
  if (!code) {
    labels = handlers;
    return 0;
  }
  long value = 1;
  goto **code++;
add: value += 3; goto **code++;
multiply: value *= 5; goto **code++;
negate: value = -value; goto **code++;
stop: return value;
}

OPAQUE long thread_and_execute(const char *text) {
  const void *code[16];
  for (int i = 0; text[i]; i++) code[i] = labels[text[i] - '0'];
  return execute(code);
}

int main(int argc, char **argv) {
  execute(NULL);
  EXPECT(thread_and_execute("110"), 7);
  if (argc == 1) return 0;
  EXPECT(thread_and_execute("12310"), -17);
  return 0;
}
