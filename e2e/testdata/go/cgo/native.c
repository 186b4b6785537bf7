#include <pthread.h>
#include <stdlib.h>

#include "_cgo_export.h"

struct site sites[SITE_COUNT];

__attribute__((noipa)) static void record_site(int index, const char *function, uintptr_t entry) {
	sites[index] = (struct site){function, entry, (uintptr_t)__builtin_return_address(0)};
}

#define RECORD_SITE(index, function) record_site(index, #function, (uintptr_t)function)

__attribute__((noipa)) static int product(int a, int b) {
	return a * b;
}

long sum_cases(int cases, int rounds) {
	long sum = 0;
	for (int round = 0; round < rounds; round++) {
		for (int i = 0; i < cases; i++) {
			switch (i) {
			case 0: sum += 1; break;
			case 1: sum += product(i, 2); break;
			case 2: sum += product(3, i); break;
			case 3: sum += product(i, i) + 3; break;
			case 4: RECORD_SITE(SUM_CASES, sum_cases); sum += 20; break;
			case 5: sum += product(i, 3) * 2; break;
			case 6: sum -= product(i, -7); break;
			case 7: sum += product(i, i + 1); break;
			default: sum--;
			}
		}
	}
	return sum;
}

int nest_in_c(int depth, int ending) {
	RECORD_SITE(NEST_IN_C, nest_in_c);
	// Volatile, so that this frame stays on the stack during the call.
	volatile int result = nestInGo(depth, ending);
	return result;
}

static void *thread_main(void *rounds_then_sum) {
	RECORD_SITE(THREAD_MAIN, thread_main);
	int *number = rounds_then_sum, sum = 0;
	for (int round = 0; round < *number; round++)
		sum += onCThread(round);
	*number = sum;
	return NULL;
}

int call_from_thread(int rounds) {
	pthread_t thread;
	if (pthread_create(&thread, NULL, thread_main, &rounds) != 0 || pthread_join(thread, NULL) != 0)
		abort();
	return rounds;
}
