package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testenv"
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
