// SVE's loops branch on flags that predicates set, its frames have a size that only the processor knows, and its
// functions keep more registers than others do.
//@ copied: sum_above scaled
//@ flags: -march=armv8.2-a+sve
//@ aarch64: -O2
#include "test.h"
#include <arm_sve.h>

OPAQUE svint64_t doubled(svint64_t values, svbool_t active) { return svadd_m(active, values, values); }

// Vectors and predicates live across the call, on the stack.
OPAQUE long scaled(const long *values, long n) {
  svint64_t sum = svdup_s64(0);
  for (long i = 0; i < n; i += svcntd()) {
    svbool_t active = svwhilelt_b64(i, n);
    IN_COPY();
    sum = svadd_m(active, sum, doubled(svld1(active, values + i), active));
  }
  return svaddv(svptrue_b64(), sum);
}

OPAQUE long sum_above(const long *values, long n, long limit) {
  long sum = 0, i = 0;
  for (svbool_t active; svptest_first(svptrue_b64(), active = svwhilelt_b64(i, n)); i += svcntd()) {
    svint64_t part = svld1(active, values + i);
    svbool_t above = svcmpgt(active, part, limit);
    if (svptest_any(active, above)) sum += svaddv(above, part);
    else sum--, sum += HIDE(1);
  }
  return sum;
}

int main(int argc, char **argv) {
  long values[37];
  for (int i = 0; i < 37; i++) values[i] = i;
  EXPECT(scaled(values, 37), 1332);
  EXPECT(sum_above(values, 37, -1), 666);
  if (argc > 1) EXPECT(sum_above(values, 37, 33), 105);
  return 0;
}
