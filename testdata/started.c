// A library whose DT_INIT notes what it is given, or else a program that uses it.
#include <elf.h>
#include <stdlib.h>

#ifdef LIBRARY
static int count;
static char **arguments, **environment;

void start(int argc, char **argv, char **envp) { count = argc, arguments = argv, environment = envp; }
int was_given(int argc, char **argv, char **envp) { return count == argc && arguments == argv && environment == envp; }
#else
int was_given(int argc, char **argv, char **envp);

// With an argument, the program tells all that starts later that it is set-id.
static void pose(int argc, char **argv, char **envp) {
  while (*envp++) {}
  for (Elf64_auxv_t *entry = (Elf64_auxv_t *)envp; entry->a_type != AT_NULL; entry++)
    if (entry->a_type == AT_SECURE) entry->a_un.a_val = argc > 1;
}
__attribute__((used, section(".preinit_array"))) static void (*const before_all)(int, char **, char **) = pose;

int main(int argc, char **argv, char **envp) { return !was_given(argc, argv, envp); }
#endif
