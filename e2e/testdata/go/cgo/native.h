#pragma once

#include <stdint.h>

// A site is a place that a C function has run through, with the address that the function is known by.
struct site {
	const char *function;
	uintptr_t entry, pc;
};

enum { SUM_CASES, NEST_IN_C, THREAD_MAIN, SITE_COUNT };

extern struct site sites[SITE_COUNT];

long sum_cases(int cases, int rounds);
int nest_in_c(int depth, int ending);
int call_from_thread(int rounds);

// The three functions of runtime.SetCgoTraceback.
void save_context(void *argument);
void list_frames(void *argument);
void name_frame(void *argument);
