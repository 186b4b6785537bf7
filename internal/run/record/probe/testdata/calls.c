// Says "ready", does what its argument names, and prints what it saw. A probe must change none of that.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SIZE = 4 << 20, PEER = 3, SIGNALS = 2000 };
static unsigned char bytes[SIZE];
static volatile sig_atomic_t received;
static char **arguments;

static void count(int signal) { received++; }

static void *run_again(void *unused) {
  char left[16];
  snprintf(left, sizeof left, "%d", atoi(arguments[2]) - 1);
  execl(arguments[0], arguments[0], "exec", left, NULL);
  abort();
}

static int is(const char *mode) { return !strcmp(arguments[1], mode); }

int main(int argc, char **argv) {
  arguments = argv;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  alarm(60);
  sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = count}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count}, NULL);
  if (is("exec")) {
    if (atoi(argv[2]) == 0) return 7;
    pthread_t thread;
    pthread_create(&thread, NULL, run_again, NULL);
    for (;;) {}
  }
  for (int i = 0; i < SIZE; i++) bytes[i] = i % 251;
  struct iovec parts[] = {{bytes, 10}, {NULL, 0}, {bytes + 10, SIZE / 2 - 10}, {bytes + SIZE / 2, SIZE / 2}};
  puts("ready");
  fflush(stdout);

  long result = 0;
  if (is("spin")) for (;;) {}
  if (is("epoll")) {
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(set, EPOLL_CTL_ADD, PEER, &event);
    result = epoll_wait(set, &event, 1, -1);
  }
  if (is("write")) result = write(PEER, bytes, SIZE);
  if (is("writev")) result = writev(PEER, parts, 4);
  if (is("send")) result = send(PEER, bytes, SIZE, 0);
  if (is("sendmsg")) result = sendmsg(PEER, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 4}, 0);
  if (is("recv")) result = recv(PEER, bytes, 2, MSG_WAITALL);
  if (is("fill")) {
    int zero = open("/dev/zero", O_RDONLY);
    for (int i = 0; i < 10; i++) result += read(zero, bytes, SIZE) + getrandom(bytes, SIZE, 0);
  }
  if (is("signals")) {
    for (int i = 0; i < SIGNALS; i++) raise(SIGRTMIN);
    result = received;
  }
  printf("%ld\n", result < 0 ? -errno : result);
  return 7;
}
