package e2e

import (
	"bytes"
	"debug/buildinfo"
	"go/version"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testenv"
)

func TestUnknownGoVersionIsRefused(t *testing.T) {
	t.Parallel()
	for _, unknown := range []string{"go1.20", "go1.99"} {
		t.Run(unknown, func(t *testing.T) {
			t.Parallel()
			p := goBuild{program: "server"}.compile(t)
			info, err := buildinfo.ReadFile(p.executable())
			must(t, err)
			forged := strings.Replace(info.GoVersion, version.Lang(info.GoVersion), unknown, 1)
			testenv.WriteProgram(t, p.executable(), bytes.ReplaceAll(readFile(t, p.executable()), []byte(info.GoVersion), []byte(forged)))
			checkRefusedFor(t, p, unknown)
		})
	}
}

func TestGoLibrariesAreRefused(t *testing.T) {
	t.Parallel()
	for _, buildMode := range []string{"plugin", "c-shared"} {
		t.Run(buildMode, func(t *testing.T) {
			t.Parallel()
			checkRefusedFor(t, goBuild{program: "plugin"}.compile(t, "-buildmode="+buildMode), buildMode)
		})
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
