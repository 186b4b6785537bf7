#include <stdio.h>

int main(int argc, char **argv) {
  if (argc == 1) puts("nobody");
  for (int i = 1; i < argc; i++) printf("hello %s\n", argv[i]);
  return 0;
}
