package e2e

import (
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// The other tests of these commands use the running toolchain.
func TestNewestGoReleaseIsSampledAndReported(t *testing.T) {
	t.Parallel()
	p := goBuild{program: "profiled", release: newestGoRelease}.build(t)
	hot, page := []string{"main.steps"}, tempFile(t, "page.html")
	output := optimized(t, p, hot, "--profile", profiledByGo(t, p.executable()), "--report", page).Output
	temper(t, nil, "verify", p.executable(), output)
	optimized(t, p, hot, "--profile", profiledByGo(t, output))

	tab := openReport(startBrowser(t), t, page)
	tab.choose(hot[0], hot[0])
	tab.want("#new .code", `ret`)
}

func TestDebuggerUnwindsCopiesOfNewestGoRelease(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gdb")
	p := goBuild{program: "lines", release: newestGoRelease}.build(t)
	d := debuggedFrom(t, p, filepath.Join(goSources, "lines", "main.go"), mode{kind: fromProfile})
	d.checkChain(t, d.stopAt(t, d.at(t, "LEAF")), "LEAF", "SCALED", "ADD", "MAIN")
}
