// Preloaded into both programs. The heap follows a program's last segment, so it would start later in the output, and
// every pointer to it would differ.
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void align_heap(void) {
  const uintptr_t boundary = 1 << 28;
  if (sbrk(-(uintptr_t)sbrk(0) & (boundary - 1)) == (void *)-1) abort();
}
