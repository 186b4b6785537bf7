// Calls work in the library that it is linked with, if any, and in each that an argument names. N says how much.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((weak)) long work(long);

int main(int argc, char **argv) {
  long n = getenv("N") ? atol(getenv("N")) : 40000;
  if (work) printf("%ld\n", work(n));
  for (int i = 1; i < argc; i++) {
#ifndef STATIC
    void *plugin = dlopen(argv[i], RTLD_NOW);
    if (!plugin) return fprintf(stderr, "%s\n", dlerror()), 1;
    printf("%ld\n", ((long (*)(long))dlsym(plugin, "work"))(n));
#endif
  }
}
