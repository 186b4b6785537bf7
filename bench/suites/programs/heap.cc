// Allocates known amounts from known callers, for tcmalloc's heap profiler.
#include <gperftools/heap-profiler.h>

#include "maps.h"

#define CALLER extern "C" __attribute__((noipa))

static void *volatile kept;

CALLER void by_malloc() { kept = malloc(1000); }
CALLER void by_calloc() { kept = calloc(30, 100); }
CALLER void by_realloc() { kept = realloc(malloc(10), 5000); }
CALLER void by_new() { kept = new char[7000]; }
CALLER void by_memalign() { kept = aligned_alloc(64, 12800); }

int main(int argc, char **) {
  const bool training = argc > 1;
  save_maps();
  HeapProfilerStart("heap");
  for (int i = 0; i < 1000; i++) {
    by_malloc();
    by_new();
    if (training) continue;
    by_calloc();
    by_realloc();
    by_memalign();
  }
  HeapProfilerDump("end");
  HeapProfilerStop();
}
