package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// checkRefused wants a plain failure that leaves no output, in each mode.
func checkRefused(t *testing.T, p *program) {
	t.Helper()
	for _, m := range everyMode() {
		dir := t.TempDir()
		got := tryTemper(t, nil, p.rewriteArguments(m, p.modules[0], dir)...)
		if got.status != 1 || strings.TrimSpace(got.stderr) == "" {
			t.Errorf("%s: status %d, want 1 and a reason\n%s", m, got.status, got.stderr)
		}
		left, err := os.ReadDir(dir)
		must(t, err)
		if len(left) > 0 {
			t.Errorf("%s: the refusal left %v", m, left)
		}
	}
}

func checkRefusedFor(t *testing.T, p *program, cause string) {
	t.Helper()
	checkRefused(t, p)
	got := tryTemper(t, nil, p.rewriteArguments(mode{kind: shuffled}, p.modules[0], t.TempDir())...)
	if !refusedByName(got, p.executable(), cause) {
		t.Errorf("the refusal does not name %s: status %d\n%s", cause, got.status, got.stderr)
	}
}

func TestProgramThatWouldMissItsCopiesIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ build, cause string }{
		{"gcc -O2 pie -pg", "-pg"},
		{"gcc -O2 static -pg strip", "-pg"},
		{"gcc -O2 pie strip -DTEXT_END", "etext"},
		{"gcc -O2 nopie strip -DTEXT_END", "etext"},
		{"clang-22 -O2 pie lld strip -DTEXT_END", "etext"},
		{"gcc -O2 pie -DPATCHER", "funchook"},
		{"gcc -O2 -fPIC -shared strip -DOCAML_PLUGIN", "OCaml"},
	} {
		t.Run(c.build, func(t *testing.T) {
			t.Parallel()
			checkRefusedFor(t, compile(t, newConfig("fixtures/refused.c", c.build)), c.cause)
		})
	}
}

func TestGlibcLoaderIsRefused(t *testing.T) {
	t.Parallel()
	user := compile(t, newConfig("programs/calls.c", "gcc -O2 pie"))
	checkRefusedFor(t, programAt(copyOfLoader(t, user)), "dynamic loader")
}

func TestCopyBeyondRel32IsRefused(t *testing.T) {
	t.Parallel()
	checkRefused(t, compile(t, newConfig("fixtures/huge_bss.c", "gcc -O2 pie -mcmodel=medium")))
}

func TestAppendedPayloadIsRefused(t *testing.T) {
	t.Parallel()
	p := compile(t, newConfig("programs/calls.c", "gcc -O2 pie"))
	payload := strings.Repeat("an archive that the program finds from the end of its file\n", 20)
	testenv.WriteProgram(t, p.executable(), append(readFile(t, p.executable()), payload...))
	checkRefused(t, p)
}
