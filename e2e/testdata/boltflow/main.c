// "prog N" calls steps N times. "prog N fork" calls it as often again in a child that ends without its exit handlers.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

long longest(long limit);

int main(int argc, char **argv) {
  printf("%ld\n", longest(atol(argv[1])));
  if (argc > 2) {
    if (fork() == 0) _exit(longest(atol(argv[1])) == 0);
    wait(NULL);
  }
  return 0;
}
