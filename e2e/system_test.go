package e2e

import (
	"testing"
)

// The site's own programs count as installed, since they are there before the commands start.
const (
	optimizeSystem = `temper optimize --system -o fast --train usr/bin/app`
	installedWork  = "usr/lib/libwork.so"
)

func newSystemSite(t *testing.T, script string) *site {
	t.Helper()
	s := newSite(t, script)
	s.needNamespaces()
	return s
}

// rewritesOwn is like rewrites, but leaves out the machine's files, whose shares differ from one machine to the next.
func (s *site) rewritesOwn(script string, want ...string) applicationSummary {
	s.t.Helper()
	return s.rewrites(script+` --only-module "$HOME/usr/*/*"`, want...)
}

func TestSystemCountsAllHotModulesInOneTraining(t *testing.T) {
	s := newSystemSite(t, `prefix usr; library opt/plugin.so -DOTHER; gcc -O2 "$SRC/format.c" -o usr/bin/format
		echo 'usr/bin/app "$HOME/opt/plugin.so"; usr/bin/format' >load; state usr >before`)
	got := s.summary(`temper optimize --system -o fast --train 'sh load'`)
	for _, name := range []string{installedWork, "opt/plugin.so", "/libc.so.6"} {
		if got.module(name).Copied == 0 {
			t.Errorf("%s is not rewritten: %+v", name, got)
		}
	}
	s.run(`same 'sh load' 'temper run fast -- sh load'; same 'cat before' 'state usr'
		temper run fast -- cmp usr/lib/libwork.so "fast$HOME/usr/lib/libwork.so"`)
	s.run(`temper verify --system fast`, "correct rewrite of the system")
	s.run(`temper compare --system fast --run usr/bin/app --rounds 6 --min-gain none --json`, `"verdict"`)
}

func TestSystemComparisonNamesWhatItDidNotRun(t *testing.T) {
	s := newSystemSite(t, `prefix usr; library usr/lib/other.so -DOTHER`)
	s.rewritesOwn(`temper optimize --system -o fast --train 'usr/bin/app usr/lib/other.so'`,
		installedWork, "usr/lib/other.so")
	s.run(`temper compare --system fast --run usr/bin/app --rounds 6`, "no command ran [^,]*/other.so, so")
	s.run(`same 'usr/bin/app usr/lib/other.so' 'temper run fast -- usr/bin/app usr/lib/other.so'`)
}

func TestSystemLeavesOutWhatWasUpgraded(t *testing.T) {
	s := newSystemSite(t, `prefix usr`)
	s.rewritesOwn(optimizeSystem+" --save-profile saved", installedWork)
	s.run(`library usr/lib/libwork.so -DTAG=5; same usr/bin/app 'temper run fast -- usr/bin/app'`, "has changed since")
	s.fails(`temper verify --system fast`, "has changed since")
	s.rewrites(`temper optimize --system -o fast --profile saved`, installedWork)
	s.run(`temper verify --system fast; same usr/bin/app 'temper run fast -- usr/bin/app'`)
}

func TestSystemFindsTheNextVersionOfAProfiledLibrary(t *testing.T) {
	s := newSystemSite(t, `program usr/bin/app; library usr/12/libwork.so.1`)
	s.rewritesOwn(`temper optimize --system -o old --train 'usr/bin/app usr/*/lib*' --save-profile saved`,
		"usr/12/libwork.so.1")
	s.run(`rm -r usr/12; library usr/13/libwork.so.1.1 -DTAG=5`)
	s.rewrites(`temper optimize --system -o fast --profile saved`, "usr/13/libwork.so.1.1")
	s.run(`same 'usr/bin/app usr/*/lib*' 'temper run fast -- usr/bin/app usr/*/lib*'`)
}

// A process loads hard links as one library, and identical copies as two.
func TestSystemKeepsCopiesOfALibraryApart(t *testing.T) {
	s := newSystemSite(t, `program usr/bin/app; library usr/lib/a.so; cd usr/lib; cp -p a.so b.so; ln a.so c.so
		../bin/app ./?.so >../../want`)
	s.rewritesOwn(`temper optimize --system -o fast --train 'usr/bin/app usr/lib/?.so | cmp want'`, "usr/lib/a.so")
	s.run(`same 'cat want' 'temper run fast -- usr/bin/app usr/lib/?.so'`)
}

func TestSystemNoticesASecondRunThatDoesLess(t *testing.T) {
	s := newSystemSite(t, `prefix usr; library usr/lib/other.so -DOTHER; program usr/bin/host`)
	s.needSamples()
	const build = `temper optimize --system -o fast --train 'test -e built || N=300000 usr/bin/app >built'`
	s.wantIn(s.rewritesOwn(build, installedWork).warnings(), "far less in libwork.so .*--prepare")
	s.run(`same usr/bin/app 'temper run fast -- usr/bin/app'`)
	if got := s.rewritesOwn(build+` --prepare 'rm built'`, installedWork); len(got.Warnings) > 0 {
		t.Errorf("there are warnings: %+v", got)
	}

	// The run as a whole takes about as long, but one module has little to do.
	got := s.rewritesOwn(`rm built; `+build+` --train 'N=9 usr/bin/app; N=900000 usr/bin/host usr/lib/other.so'`,
		installedWork, "usr/lib/other.so")
	s.wantIn(got.warnings(), "far less in libwork.so when")
	s.run(`same 'usr/bin/host usr/lib/other.so' 'temper run fast -- usr/bin/host usr/lib/other.so'`)
}

func TestSystemLeavesWhatTheCommandsBuild(t *testing.T) {
	s := newSystemSite(t, `prefix usr; program model "$SRC/work.c"; mkdir build`)
	s.needSamples()
	got := s.rewritesOwn(optimizeSystem+` --train 'cp model build/test; N=150000 build/test'`, installedWork)
	s.wantIn(got.module("build/test").Refused, "written or removed by the commands")
	s.run(`same usr/bin/app 'temper run fast -- usr/bin/app'`)
}

func TestSystemInsideItsOwnOutput(t *testing.T) {
	s := newSystemSite(t, `prefix usr`)
	s.rewritesOwn(optimizeSystem, installedWork)
	s.fails(`temper run fast -- `+optimizeSystem+` --only-module libwork.so`, "libwork.so .*outside temper run")
	s.fails(`temper run fast -- temper verify --system fast`, "outside temper run")
	s.fails(`temper run fast -- temper compare --system fast --run usr/bin/app`, "outside temper run")
	s.run(`temper verify --system fast`)
	s.run(`same usr/bin/app 'temper run fast -- usr/bin/app'`)
}

func TestSystemSaysWhatToChangeWithoutNamespaces(t *testing.T) {
	s := newSystemSite(t, `prefix usr`)
	const remedy = "cannot make a private mount namespace .*(run as root|sysctl)"
	s.fails(`forbid namespaces `+optimizeSystem, remedy)
	s.rewritesOwn(optimizeSystem, installedWork)
	s.fails(`forbid namespaces temper run fast -- true`, remedy)
	s.fails(`forbid namespaces temper compare --system fast --run usr/bin/app`, remedy)
	s.run(`same usr/bin/app 'temper run fast -- usr/bin/app'`)
}

func TestSystemWithoutSamples(t *testing.T) {
	s := newSystemSite(t, `prefix usr`)
	got := s.rewrites(`N=1000000 forbid sampling `+optimizeSystem, installedWork)
	if got.module(installedWork).Share == 0 {
		t.Errorf("the share is zero: %+v", got)
	}
	s.run(`same usr/bin/app 'temper run fast -- usr/bin/app'`)
}
