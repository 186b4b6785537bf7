#include "library_exceptions.h"
#include "test.h"

static long finished;

struct Visit {
  ~Visit() { finished++; }
};

long visit(void (*callback)(int), int kind) {
  Visit current;
  IN_COPY();
  if (kind == 1) throw Error{10};
  try {
    callback(kind);
  } catch (const Error &error) {
    IN_COPY();
    return -error.code;
  }
  return 0;
}

long finished_visits() { return finished; }
