// Stands in for an unwinder and a symbolizer: every call from C to Go is said to come from nest_in_c, and only
// the recorded sites have names. The structures are those that runtime.SetCgoTraceback documents.

#include <stddef.h>

#include "native.h"

struct context {
	uintptr_t context;
};

struct traceback {
	uintptr_t context, signal_context, *pcs, capacity;
};

struct symbol {
	uintptr_t pc;
	const char *file;
	uintptr_t line;
	const char *function;
	uintptr_t entry, more, data;
};

void save_context(void *argument) {
	struct context *request = argument;
	if (request->context == 0)
		request->context = sites[NEST_IN_C].pc;
}

void list_frames(void *argument) {
	struct traceback *request = argument;
	request->pcs[0] = request->context;
	if (request->capacity > 1)
		request->pcs[1] = 0;
}

// Callers may have moved a pc by one, to or from a return address.
static int is_near(uintptr_t pc, uintptr_t address) {
	return pc + 1 - address <= 2;
}

void name_frame(void *argument) {
	struct symbol *request = argument;
	*request = (struct symbol){.pc = request->pc};
	for (size_t i = 0; i < SITE_COUNT && request->pc != 0; i++) {
		if (is_near(request->pc, sites[i].pc) || is_near(request->pc, sites[i].entry))
			*request = (struct symbol){request->pc, "symbolizer", i + 1, sites[i].function, sites[i].entry};
	}
}
