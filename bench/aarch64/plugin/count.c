// A plugin for QEMU 7's qemu-aarch64, which counts how often each piece of straight code runs.
//
//	-plugin count.so,of=PROGRAM,out=PATH
//
// At the exit it appends a line to PATH for each piece that lies in the file PROGRAM. The line has the piece's address,
// its number of instructions, its last instruction, how often it ran, and how often the code after it did not run next.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Debian has no package with the header, so these are the few declarations of the interface's version 1.
struct qemu_plugin_tb;
struct qemu_plugin_insn;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t id, struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *, void (*)(unsigned cpu, void *), int flags, void *);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t id, void *), void *);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb *);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *, size_t index);
const void *qemu_plugin_insn_data(const struct qemu_plugin_insn *);
void *qemu_plugin_insn_haddr(const struct qemu_plugin_insn *);

int qemu_plugin_version = 1;

struct piece {
  uint64_t start, end, runs, leaps;
  uintptr_t in_host;
  uint32_t last;
  struct piece *older;
};

static char *file, *out;
static struct piece *newest;

// Each thread of the guest is one of the emulator.
static __thread __attribute__((tls_model("initial-exec"))) struct piece *previous;

static void on_run(unsigned cpu, void *data) {
  struct piece *piece = data;
  __atomic_fetch_add(&piece->runs, 1, __ATOMIC_RELAXED);
  if (previous && previous->end != piece->start) __atomic_fetch_add(&previous->leaps, 1, __ATOMIC_RELAXED);
  previous = piece;
}

static void on_translation(uint64_t id, struct qemu_plugin_tb *block) {
  size_t length = qemu_plugin_tb_n_insns(block);
  struct piece *piece = calloc(1, sizeof *piece);
  if (!piece) abort();
  piece->start = qemu_plugin_tb_vaddr(block);
  piece->end = piece->start + 4 * length;
  piece->in_host = (uintptr_t)qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0));
  memcpy(&piece->last, qemu_plugin_insn_data(qemu_plugin_tb_get_insn(block, length - 1)), sizeof piece->last);
  piece->older = __atomic_exchange_n(&newest, piece, __ATOMIC_ACQ_REL);
  qemu_plugin_register_vcpu_tb_exec_cb(block, on_run, 0, piece);
}

static void print_range(FILE *to, uintptr_t start, uintptr_t end) {
  for (struct piece *p = newest; p; p = p->older) {
    if (p->in_host < start || p->in_host >= end) continue;
    fprintf(to, "%" PRIu64 " %" PRIu64 " %" PRIu32 " %" PRIu64 " %" PRIu64 "\n", p->start, (p->end - p->start) / 4,
            p->last, p->runs, p->leaps);
  }
}

static void on_exit_of_guest(uint64_t id, void *data) {
  FILE *maps = fopen("/proc/self/maps", "r"), *to = fopen(out, "a");
  if (!maps || !to) abort();
  char line[8192];
  while (fgets(line, sizeof line, maps)) {
    uintptr_t start, end;
    line[strcspn(line, "\n")] = 0;
    const char *path = strchr(line, '/');
    if (path && strcmp(path, file) == 0 && sscanf(line, "%" SCNxPTR "-%" SCNxPTR, &start, &end) == 2) {
      print_range(to, start, end);
    }
  }
  if (fclose(to) != 0) abort();
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
  for (int i = 0; i < argc; i++) {
    if (strncmp(argv[i], "of=", 3) == 0) file = strdup(argv[i] + 3);
    if (strncmp(argv[i], "out=", 4) == 0) out = strdup(argv[i] + 4);
  }
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_atexit_cb(id, on_exit_of_guest, NULL);
  return file && out ? 0 : -1;
}
