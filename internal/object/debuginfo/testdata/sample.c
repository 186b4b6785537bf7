// Inlined calls and a cold part, which give its DWARF range lists.
extern void abort(void);

static int step(int n) {
	if (n < 0) abort();
	return n % 2 ? 3 * n + 1 : n / 2;
}

int length(int n) {
	int steps = 0;
	for (; n != 1; n = step(n)) steps++;
	return steps;
}

int main(int argc, char **argv) { return length(argc + argv[0][0]); }
