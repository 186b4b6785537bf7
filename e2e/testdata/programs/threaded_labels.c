// A threaded interpreter runs in its copy. Its labels still differ from each other, and can be sorted and searched.
//@ copied: execute
//@ build: gcc -O2 pie strip
//@ build: gcc -O0 pie
//@ build: gcc -Os pie mold -fcf-protection
//@ build: gcc -O2 static-pie
//@ build: clang-22 -O2 pie lld relr
//@ aarch64: pie
#include "test.h"

enum { OPS = 6 };

struct named {
  const void *label;
  long op;
};

static const void *const *labels;
static struct named by_label[OPS];

OPAQUE static long execute(const void **code) {
  static const void *const handlers[] = {&&stop, &&add, &&add_too, &&twice, &&negate, &&square};
  if (!code) {
    labels = handlers;
    return 0;
  }
  long value = 1;
  goto **code++;
add_too: IN_COPY(); value += 1;
add: IN_COPY(); value += 3; goto **code++;
twice: IN_COPY(); value *= 2; goto **code++;
negate: IN_COPY(); value = -value; goto **code++;
square: IN_COPY(); value *= value; goto **code++;
stop: return value;
}

static int compare(const void *a, const void *b) {
  uintptr_t x = (uintptr_t)((const struct named *)a)->label, y = (uintptr_t)((const struct named *)b)->label;
  return (x > y) - (x < y);
}

OPAQUE static void thread(const void **code, const char *text) {
  while (*text) *code++ = labels[*text++ - '0'];
}

OPAQUE static long run(const char *text) {
  const void *code[16];
  thread(code, text);
  return execute(code);
}

int main(int argc, char **argv) {
  execute(NULL);
  EXPECT(run("1310"), 11);
  if (argc == 1) return 0;
  EXPECT(run("234510"), 103);

  const void *all[OPS];
  thread(all, "012345");
  for (long op = 0; op < OPS; op++) by_label[op] = (struct named){all[op], op};
  qsort(by_label, OPS, sizeof *by_label, compare);
  for (long op = 0; op < OPS; op++) {
    struct named key = {all[op]}, *found = bsearch(&key, by_label, OPS, sizeof key, compare);
    EXPECT(found->op, op);
  }
  return 0;
}
