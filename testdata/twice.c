// A library's function, long enough to be patched.
volatile int factor = 2;

int twice(int x) { return factor * x; }
