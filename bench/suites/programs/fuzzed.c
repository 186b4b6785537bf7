// A target for libFuzzer, which must follow its comparisons to find the input that overflows.
#include <stdint.h>

#include "maps.h"

__attribute__((noinline)) int read_past(const uint8_t *data, size_t size) { return data[size]; }

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  save_maps();
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static volatile int sink;
  if (size >= 4 && data[0] == 'k' && data[1] == 'i' && data[2] == 'l' && data[3] == 'n') sink = read_past(data, size);
  return 0;
}
