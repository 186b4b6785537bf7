#include <stdio.h>
#include <stdlib.h>

static void save_maps(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  FILE *saved = fopen(getenv("MAPS"), "a");
  for (int c = getc(maps); c != EOF; c = getc(maps)) putc(c, saved);
  fclose(maps);
  fclose(saved);
}
