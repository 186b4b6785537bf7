// What the generated functions use.
#include "test.h"
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>

#ifdef __cplusplus
#define LINKED extern "C"
#else
#define LINKED
#endif

// A step is the offset of a label, unless each block has its own section, which leaves that unknown to the assembler.
#ifdef BLOCK_SECTIONS
typedef void *step;
#define STEP(label) &&label
#define LABEL(step) (step)
#else
typedef int step;
#define STEP(label) (int)((char *)&&label - (char *)&&first)
#define LABEL(step) ((char *)&&first + (step))
#endif

typedef uint64_t u64;
typedef u64 (*function)(u64, u64);

static int unseen;
static u64 reach; // a mask that keeps training out of most cases of a switch
static u64 round_number;
static long fuel; // the calls that are left in this round
static __thread u64 per_thread = 7;

// Null while a longjmp would skip a destructor.
static sigjmp_buf *volatile jump_target;

// What is printed for each function. A fault handler adds to it.
static volatile struct {
  u64 checksum, frames, events;
  char trace[41]; // a letter for each of the last events
} record;

static inline u64 mix(u64 value) {
  value *= 0x9e3779b97f4a7c15u;
  return value ^ value >> 29;
}

static inline function hide_function(function f) {
  __asm__ volatile("" : "+r"(f));
  return f;
}

OPAQUE static void note(char event, u64 value) {
  record.checksum = mix(record.checksum + value + event);
  if (event == '.') return;
  u64 count = record.events;
  record.trace[count % (sizeof record.trace - 1)] = event;
  record.events = count + 1;
}

OPAQUE static void count_frames(void) {
  void *frames[128];
  u64 count = backtrace(frames, 128);
  record.frames = record.frames + count;
  note('b', count);
}

#ifdef __cplusplus
struct Failure {
  u64 value;
};

struct Refusal : Failure {
  explicit Refusal(u64 value) : Failure{value} {}
  ~Refusal() { note('x', value); }
};

struct Scope {
  u64 value;
  sigjmp_buf *outer;
  explicit Scope(u64 value) : value(value), outer(jump_target) { jump_target = nullptr; }
  ~Scope() {
    jump_target = outer;
    note('d', value);
  }
};

struct Shape {
  virtual u64 area(u64, u64) const = 0;
};

// As a first base class, it makes calls through Shape pass a thunk.
struct Padding {
  virtual u64 pad() const { return 3; }
};
#else
static void clean_up(u64 *value) { note('d', *value); }
#endif

__attribute__((noreturn)) static inline void leave(u64 value) {
  note('l', value);
#ifdef __cplusplus
  if (!jump_target) throw Failure{value};
#endif
  siglongjmp(*jump_target, 1);
}

static const volatile u64 *forbidden_page;

static void on_fault(int number, siginfo_t *fault, void *context) {
  if (fault->si_addr != (void *)forbidden_page) abort(); // a real crash
  count_frames();
  note('f', number);
#ifdef THROW_ON_FAULT
  throw Failure{0};
#else
  siglongjmp(*jump_target, 1);
#endif
}

// Returns something to read, which is forbidden if that is wanted and the handler has a way out.
static inline const volatile u64 *cell(u64 index, int fault) {
  static const volatile u64 cells[] = {3, 14, 15, 92};
#ifndef THROW_ON_FAULT
  fault = fault && jump_target;
#endif
  return fault ? forbidden_page : &cells[index % 4];
}

// The arguments are integers and doubles by turns.
OPAQUE static u64 sum_of(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  u64 sum = 0;
  for (int i = 0; i < count; i++) sum = sum * 3 + (i % 2 ? (u64)va_arg(arguments, double) : va_arg(arguments, u64));
  va_end(arguments);
  return sum;
}

OPAQUE static void fill(u64 *array, u64 count, u64 value) {
  for (u64 i = 0; i < count; i++) array[i] = value + i;
}

// Returns one of the labels of a sparse switch, or one beyond them.
static inline u64 sparse_label(u64 value) {
  u64 i = HIDE(value % 9);
  return i * i * 7 + i;
}
