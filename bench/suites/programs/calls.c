// Makes known numbers of calls, for gprof.
#include "maps.h"

static volatile long sink;

__attribute__((noipa)) void leaf(void) { sink++; }

__attribute__((noipa)) void branch(int leaves) {
  for (int i = 0; i < leaves; i++) leaf();
}

int main(int argc, char **argv) {
  save_maps();
  for (int i = 0; i < 1000; i++) branch(argc > 1 ? 1 : i % 10);
}
