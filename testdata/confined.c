// Runs a program, or calls twice in a library, after steps that make counting hard:
//   confined STEP... exec PROGRAM ARGUMENT...
//   confined STEP... load LIBRARY
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ALLOW(name) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

// Kills the process for any call but write and those with which glibc starts and ends a program.
static int filter(void) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      ALLOW(execve), ALLOW(brk), ALLOW(access), ALLOW(openat), ALLOW(read), ALLOW(pread64), ALLOW(fstat),
      ALLOW(newfstatat), ALLOW(close), ALLOW(mmap), ALLOW(mprotect), ALLOW(munmap), ALLOW(arch_prctl),
      ALLOW(set_tid_address), ALLOW(set_robust_list), ALLOW(rseq), ALLOW(prlimit64), ALLOW(getrandom),
      ALLOW(exit_group), ALLOW(write),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
  };
  struct sock_fprog program = {sizeof code / sizeof *code, code};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static int limit(int resource, rlim_t most) { return setrlimit(resource, &(struct rlimit){most, most}); }

static int lock(void) {
  struct __user_cap_header_struct self = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct none[2] = {0}; // which lift the limit
  return limit(RLIMIT_MEMLOCK, 1 << 20) || syscall(SYS_capset, &self, none) || mlockall(MCL_FUTURE);
}

static int cramp(void) {
  unsigned long pages;
  FILE *sizes = fopen("/proc/self/statm", "r");
  return !sizes || fscanf(sizes, "%lu", &pages) != 1 || limit(RLIMIT_AS, pages * 4096 + (1 << 20));
}

static int title(void) {
  for (char **entry = environ; *entry; entry++) {
    char *first = *entry;
    *entry = strdup(first);
    memset(first, 0, strlen(first));
  }
  return 0;
}

static int break_stderr(void) {
  int ends[2];
  return signal(SIGPIPE, SIG_DFL) == SIG_ERR || pipe(ends) || dup2(ends[1], 2) < 0 || close(ends[0]);
}

static int load(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  return !library || ((int (*)(int))dlsym(library, "twice"))(21) != 42;
}

// The loader passes on a list of variables that a constructor may have freed meanwhile.
static int load_with_stale_list(const char *path) {
  static char *stale[] = {(char *)0xdead0000dead, (char *)8, NULL};
  environ = stale;
  return load(path);
}

int main(int argc, char **argv) {
  for (char **step = argv + 1; *step; step++) {
    int failed = 1;
    if (!strcmp(*step, "filter")) failed = filter();
    if (!strcmp(*step, "lock")) failed = lock();
    if (!strcmp(*step, "cramp")) failed = cramp();
    if (!strcmp(*step, "title")) failed = title();
    if (!strcmp(*step, "clear")) failed = clearenv();
    if (!strcmp(*step, "break-stderr")) failed = break_stderr();
    if (!strcmp(*step, "one-descriptor")) failed = limit(RLIMIT_NOFILE, 4);
    if (!strcmp(*step, "no-descriptor")) failed = limit(RLIMIT_NOFILE, 3);
    if (!strcmp(*step, "exec")) execv(step[1], step + 1);
    if (!strcmp(*step, "load")) return load(step[1]);
    if (!strcmp(*step, "load-stale")) return load_with_stale_list(step[1]);
    if (failed) break;
  }
  return 99;
}
