package e2e

import (
	"debug/gosym"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// A tracer of Go code takes a name's address from the function table, and decodes the returns that follow it.
func TestTracedGoFunctionRunsAtItsOnlyAddress(t *testing.T) {
	t.Parallel()
	const traced = "runtime.newproc1"
	p := goBuild{program: "lines", options: "strip"}.build(t)
	output := filepath.Join(p.rewrite(t, mode{kind: shuffled, seed: 1}), executableName)
	want := entriesByGosym(t, p.executable(), traced)
	if got := entriesByGosym(t, output, traced); len(want) != 1 || !slices.Equal(got, want) {
		t.Fatalf("%s is at %#x, want only %#x", traced, got, want)
	}
	if got := entriesByGosym(t, output, "runtime.newproc"); len(got) < 2 {
		t.Errorf("its caller has no copy: %#x", got)
	}
	const size = 64 // enough for the entry's jump and the first call
	decoded := entriesByGosym(t, output, "runtime.gcinit")[0]
	old, now := openImage(t, p.executable()).bytesAt(t, decoded, size), openImage(t, output).bytesAt(t, decoded, size)
	if !slices.Equal(old, now) {
		t.Errorf("runtime.gcinit, which a tracer decodes, starts with %x, want %x", now, old)
	}
	checkIsHit(t, output, fmt.Sprintf("break *%#x", want[0]))
}

func TestTracedNativeFunctionTakesEveryCallAtItsAddress(t *testing.T) {
	t.Parallel()
	source, program, output := tempFile(t, "tls.c"), tempFile(t, "tls"), tempFile(t, "tls.fast")
	testenv.WriteProgram(t, source, []byte(`
		volatile int sum;
		__attribute__((noipa)) void SSL_read(int n) { sum += n; }
		__attribute__((noipa)) void SSL_write(int n) { sum -= n; }
		void (*volatile put)(int) = SSL_write;
		int main(void) {
			for (int i = 0; i < 20000; i++) { SSL_read(i); put(i); }
			return sum;
		}`))
	testenv.Output(t, testenv.Need(t, "gcc"), "-O2", "-no-pie", "-o", program, source)
	temper(t, nil, "optimize", program, "-o", output, "--train", "{}")
	im := openImage(t, output)
	for _, name := range []string{"SSL_read", "SSL_write"} {
		for _, s := range im.symbols {
			if s.Name == name && im.inCopy(s.Value) {
				t.Errorf("%s is also at %#x, in a copy", name, s.Value)
			}
		}
		checkIsHit(t, output, "break *"+name)
	}
}

// checkIsHit wants a breakpoint to be hit.
func checkIsHit(t *testing.T, path, breakpoint string) {
	t.Helper()
	commands := gdbArguments(path, "handle SIGURG nostop noprint", breakpoint, "run")
	session := testenv.Output(t, testenv.Need(t, "gdb"), commands...)
	if !strings.Contains(session, "Breakpoint 1, ") {
		t.Errorf("%q is never hit:\n%s", breakpoint, session)
	}
}

func entriesByGosym(t *testing.T, path, name string) (entries []uint64) {
	t.Helper()
	im := openImage(t, path)
	data, err := lineTableSection(t, im).Data()
	must(t, err)
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, im.Section(".text").Addr))
	must(t, err)
	for _, f := range table.Funcs {
		if f.Name == name {
			entries = append(entries, f.Entry)
		}
	}
	return entries
}
