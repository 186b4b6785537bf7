// "forbid WHAT COMMAND..." runs a command on a kernel that refuses it namespaces, perf events or all sampling.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// refuse makes a system call fail: always, or if flags is not zero, when its first argument has one of them.
static void refuse(int call, unsigned flags, int error) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, flags, 0, flags != 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) abort();
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "namespaces")) {
    refuse(SYS_clone, CLONE_NEWNS | CLONE_NEWUSER, EPERM);
    refuse(SYS_unshare, 0, EPERM);
    refuse(SYS_clone3, 0, ENOSYS);
  } else {
    refuse(SYS_perf_event_open, 0, EPERM);
  }
  if (!strcmp(argv[1], "sampling")) refuse(SYS_ptrace, 0, EPERM);
  execvp(argv[2], argv + 2);
  return 127;
}
