// A server on the socket "sock", with its client. A request is a letter: w for work, q to quit, or c to crash.
// The server creates "stopped" when it obeys SIGTERM, unless its worker got the signal first.
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct sockaddr_un address = {AF_UNIX, "sock"};
static pid_t worker;

static void work(void) {
  for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {}
}

static void stop(int unused) {
  int status = SIGUSR1;
  if (worker) {
    kill(worker, SIGUSR1);
    wait(&status);
  }
  if (write(1, "bye\n", 4) == 4 && status == SIGUSR1) creat("stopped", 0644);
  _exit(0);
}

static void serve(int listener) {
  for (;;) {
    char request = 0;
    int client = accept(listener, 0, 0);
    read(client, &request, 1);
    if (request == 'w') work();
    if (request == 'q') exit(0);
    if (request == 'c') raise(SIGSEGV);
    close(client);
  }
}

int main(int argc, char **argv) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  int s = socket(AF_UNIX, SOCK_STREAM, 0);
  if (!strcmp(argv[1], "work")) return work(), 0;
  if (!strcmp(argv[1], "fill")) {
    size_t size = atol(argv[2]) << 20;
    return !memset(malloc(size + 1), 1, size + 1);
  }
  if (!strcmp(argv[1], "ask")) {
    char answer;
    return connect(s, (void *)&address, sizeof address) || write(s, argv[2], 1) != 1 || read(s, &answer, 1);
  }
  signal(SIGTERM, stop);
  if (bind(s, (void *)&address, sizeof address) || listen(s, 8)) return 1;
  if (!strcmp(argv[1], "daemon")) daemon(1, 1);
  if (strcmp(argv[1], "workers")) serve(s);
  for (;; wait(0)) {
    if ((worker = fork())) continue;
    signal(SIGTERM, SIG_DFL);
    serve(s);
  }
}
