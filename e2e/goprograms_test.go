package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Each release and each of pie, race and v3 compiles the standard library anew, which is most of the time taken.
func goBuilds() []goBuild {
	return []goBuild{
		{program: "stress", release: "1.21"},
		{program: "stress", release: "1.21", options: "pie"},
		{program: "stress", release: "1.22", options: "dwarf"},
		{program: "stress", release: "1.23"},
		{program: "stress", release: "1.24"},
		{program: "stress", release: "1.25"},
		{program: "stress", release: "1.26"},
		{program: "stress", release: "1.26", options: "pie"},
		{program: "stress", release: "1.26", options: "race"},
		{program: "stress", release: "1.27", options: "dwarf"},
		{program: "stress", release: "1.27", options: "strip"},
		{program: "stress", release: "1.27", options: "pie"},
		{program: "stress", release: "1.27", options: "race"},
		{program: "stress", release: "1.27", options: "v3"},
		{program: "cgo", release: "1.21", options: "pie"},
		{program: "cgo", release: "1.26"},
		{program: "cgo", release: "1.26", options: "pie"},
		{program: "cgo", release: "1.27"},
		{program: "cgo", release: "1.27", options: "pie"},
		{program: "cgo", release: "1.27", options: "internal"},
		{program: "cgo", release: "1.27", options: "static"},
	}
}

func TestGoPrograms(t *testing.T) {
	t.Parallel()
	for _, b := range goBuilds() {
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			p := b.build(t)
			for _, m := range everyMode() {
				t.Run(m.String(), func(t *testing.T) {
					t.Parallel()
					dir := p.rewrite(t, m)
					path := filepath.Join(dir, executableName)
					checkRuns(t, p, m, dir)
					checkUnderCollectorStress(t, p, path)
					if b.program == "cgo" {
						checkCMarks(t, p, path, !b.has("internal"))
					} else {
						checkFIPSMode(t, b, p, path)
					}
				})
			}
		})
	}
}

// collectorStresses returns environments in which a wrong stack map or a missed write barrier soon shows.
// Check marks raise false alarms about frames that a signal preempted, and only Go 1.25 and later prevent that.
func collectorStresses() [][]string {
	return [][]string{{"GOGC=1", "GODEBUG=clobberfree=1"}, {"GODEBUG=gccheckmark=1,asyncpreemptoff=1"}}
}

func checkUnderCollectorStress(t *testing.T, p *program, path string) {
	t.Helper()
	for _, env := range collectorStresses() {
		checkSameBehaviour(t, strings.Join(env, " "), observe(t, env, path, unseenArgument), p.unseen)
	}
}

func checkFIPSMode(t *testing.T, b goBuild, p *program, path string) {
	t.Helper()
	env := []string{"GODEBUG=fips140=on"}
	want := observe(t, env, p.executable(), unseenArgument, "digest")
	hasModule := b.release >= "1.24"
	if strings.Contains(want.stdout, "FIPS mode: true") != hasModule {
		t.Fatalf("the original is not in the mode that its release should give: %s", want)
	}
	checkSameBehaviour(t, "FIPS", observe(t, env, path, unseenArgument, "digest"), want)
}

// checkCMarks wants C to run in copies, or in none: Go's own linker drops .eh_frame, so C must then be left alone.
func checkCMarks(t *testing.T, p *program, path string, copied bool) {
	t.Helper()
	marks := slices.DeleteFunc(observe(t, nil, path).marks, func(m mark) bool { return m.module != "c" })
	if len(marks) == 0 {
		t.Fatal("the program reports no pc in C")
	}
	base, output := openImage(t, p.executable()).base(), openImage(t, path)
	for _, m := range marks {
		if got := output.inCopy(base + m.offset - 1); got != copied {
			t.Errorf("%s ran at %#x: in a copy is %t, want %t", m.site, base+m.offset, got, copied)
		}
	}
}

// A cold piece has pc tables, an inline tree and a call of deferreturn of its own. TestGoPrograms would not notice
// if the program never ran one.
func TestGoRunsInHotAndColdCopies(t *testing.T) {
	t.Parallel()
	checkRunsHotAndCold(t, goBuild{program: "stress"}.build(t))
}

// The runtime then has two modules, and the plugin calls the host's functions at their old addresses.
func TestGoProgramStillLoadsAPlugin(t *testing.T) {
	t.Parallel()
	plugin := goBuild{program: "plugin"}.compile(t, "-buildmode=plugin")
	p := goBuild{program: "host"}.build(t, "-ldflags=-X 'main.pluginPath="+plugin.executable()+"'")
	for _, m := range everyMode() {
		t.Run(m.String(), func(t *testing.T) { checkRuns(t, p, m, p.rewrite(t, m)) })
	}
}
