// With -Wl,--wrap=main, a program's main runs in a second thread.
#include <pthread.h>

extern "C" int __real_main(int, char **);

static int count, status;
static char **arguments;
static int (*volatile start)(int, char **) = __real_main;

static void *run(void *) {
  status = start(count, arguments);
  return nullptr;
}

extern "C" int __wrap_main(int argc, char **argv) {
  count = argc, arguments = argv;
  pthread_t thread;
  pthread_create(&thread, nullptr, run, nullptr);
  pthread_join(thread, nullptr);
  return status;
}
