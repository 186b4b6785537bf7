// Does what its argument names. Where it says "ready", it then waits for a byte or the end of its input.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, WORKERS = 20, SHARED = 16 << 20 };
static char **arguments;

// A page of its own with an endless loop, which runs from any address.
void spin(void);
__asm__(".text; .p2align 12; spin: jmp spin; .p2align 12");

static int is(const char *mode) { return !strcmp(arguments[1], mode); }

static void say(const char *line) {
  puts(line);
  fflush(stdout);
}

static void ready(void) {
  say("ready");
  getchar();
}

// work returns when the process has used so much time since it began.
static void work(long milliseconds) {
  struct timespec used;
  do {
    for (volatile int i = 0; i < 20000; i++) {}
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  } while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds);
}

static void *copy_of_spin(int flags, int file) {
  void *copy = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, file, 0);
  memcpy(copy, spin, PAGE);
  mprotect(copy, PAGE, PROT_READ | PROT_EXEC);
  return copy;
}

static void *spin_in_thread(void *unused) {
  spin();
  return unused;
}

static void refuse(int call) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter})) abort();
}

// A server whose workers each take 2 ms.
static void serve(void) {
  if (is("ignoring")) signal(SIGCHLD, SIG_IGN);
  if (is("unwaiting")) sigaction(SIGCHLD, &(struct sigaction){.sa_flags = SA_NOCLDWAIT}, NULL);
  work(50);
  ready();
  for (int i = 0; i < WORKERS; i++) {
    if (!fork()) {
      work(2);
      _exit(0);
    }
    wait(NULL);
  }
  ready();
}

int main(int argc, char **argv) {
  arguments = argv;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  if (is("no-ptrace")) refuse(SYS_ptrace);
  if (is("no-perf") || is("no-ptrace")) {
    refuse(SYS_perf_event_open);
    return execv(argv[2], argv + 2);
  }
  alarm(60);
  if (is("brief")) work(2);
  if (is("waiting") || is("ignoring") || is("unwaiting")) serve();
  if (is("steady")) {
    work(50);
    ready();
    struct timespec before, after;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &before);
    work(before.tv_nsec / 1000000 + 4);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &after);
    printf("%ld\n", after.tv_nsec - before.tv_nsec);
    ready();
  }
  if (is("sharing")) {
    memset(mmap(NULL, SHARED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, SHARED);
    for (int i = 0; i < 3; i++)
      if (!fork()) pause();
    ready();
  }
  if (is("supervise")) {
    ready();
    work(20);
    if (!fork()) {
      work(20);
      execv(argv[2], argv + 2);
    }
    wait(NULL);
  }
  if (is("workers") || is("hidden-worker")) {
    int started[2];
    pipe(started);
    for (int i = atoi(argv[2]); i > 0; i--)
      if (!fork()) {
        alarm(60);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        if (is("hidden-worker")) prctl(PR_SET_DUMPABLE, 0);
        close(started[1]);
        if (i == 1) spin();
        pause();
      }
    close(started[1]);
    read(started[0], started, 1);
    ready();
  }
  if (is("ended-main")) {
    pthread_t thread;
    pthread_create(&thread, NULL, spin_in_thread, NULL);
    say("ready");
    pthread_exit(NULL);
  }
  if (is("pivot") || is("chroot")) {
    ready();
    int failed = unshare(CLONE_NEWUSER | CLONE_NEWNS) || mount(argv[2], argv[2], NULL, MS_BIND, NULL) ||
                 chdir(argv[2]) || (is("chroot") ? chroot(".") : syscall(SYS_pivot_root, ".", "."));
    if (failed) say("refused");
    else execl("/subject", "subject", "spin", NULL);
  }
  if (is("spin") || is("jit") || is("memfd") || is("moved")) {
    ready();
    void (*code)(void) = spin;
    if (is("jit")) code = copy_of_spin(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (is("memfd")) {
      int file = memfd_create("code", 0);
      ftruncate(file, PAGE);
      code = copy_of_spin(MAP_SHARED, file);
    }
    if (is("moved")) {
      void *copy = copy_of_spin(MAP_PRIVATE | MAP_ANONYMOUS, -1);
      mmap(spin, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
      memcpy(spin, copy, PAGE);
      mprotect(spin, PAGE, PROT_READ | PROT_EXEC);
    }
    say("spinning");
    code();
  }
  return 0;
}
