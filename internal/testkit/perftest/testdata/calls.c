#include <unistd.h>

volatile int sink;

__attribute__((noinline)) void often(int i) { sink += i; }

__attribute__((noinline)) void seldom(void) { sink += getpid(); }

int main(int argc, char **argv) {
  for (int i = 0; i < 300 || argc > 1; i++) {
    if (i % 10) often(i);
    else seldom();
  }
  return 0;
}
