// An allocator finds its caller by skipping the return addresses that lie in its own section, or between two functions.
//@ not-copied: allocate allocate_zeroed first_wrapper second_wrapper
//@ build: gcc -O2 pie -fno-toplevel-reorder
//@ build: gcc -O2 nopie strip -fno-toplevel-reorder
//@ build: clang-22 -O2 pie lld strip
//@ aarch64: -O2 clang lld
#include "test.h"

extern const char __start_allocator[], __stop_allocator[];
#define IN_ALLOCATOR OPAQUE __attribute__((section("allocator")))

OPAQUE long called_by_allocator(void) {
  const char *pc = __builtin_return_address(0);
  IN_COPY();
  return pc >= __start_allocator && pc < __stop_allocator;
}

IN_ALLOCATOR long allocate(void) { return called_by_allocator() + 10; }
IN_ALLOCATOR long allocate_zeroed(void) { return called_by_allocator() + 20; }

long called_by_wrapper(void);

OPAQUE long first_wrapper(void) { return called_by_wrapper() + 30; }
OPAQUE long second_wrapper(void) { return called_by_wrapper() + 40; }
OPAQUE void after_wrappers(void) {}

OPAQUE long called_by_wrapper(void) {
  uintptr_t pc = (uintptr_t)__builtin_return_address(0);
  return pc >= (uintptr_t)first_wrapper && pc < (uintptr_t)after_wrappers;
}

int main(int argc, char **argv) {
  EXPECT(allocate() + allocate_zeroed(), 32);
  EXPECT(first_wrapper() + second_wrapper(), 72);
  if (argc > 1) EXPECT(called_by_allocator(), 0);
  return 0;
}
