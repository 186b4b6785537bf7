package e2e

import (
	"path/filepath"
	"testing"
)

// These are the only tests that -short runs, so together they should take just a few seconds.

func TestSmokeC(t *testing.T) {
	t.Parallel()
	trainVerifyAndRun(t, buildProgram(t, newConfig("programs/switch.c", "gcc -O2 pie")))
}

func TestSmokeCPlusPlus(t *testing.T) {
	t.Parallel()
	trainVerifyAndRun(t, buildProgram(t, newConfig("programs/exceptions.cc", "g++ -O2 nopie")))
}

func TestSmokeGo(t *testing.T) {
	t.Parallel()
	trainVerifyAndRun(t, goBuild{program: "stress"}.build(t))
}

// trainVerifyAndRun takes a program the whole way, and wants the output to behave as the original, in its copies.
func trainVerifyAndRun(t *testing.T, p *program) {
	t.Helper()
	if len(p.trained.marks) == 0 {
		t.Fatal("the program reports no mark, so the test would pass if nothing moved")
	}
	m := mode{kind: fromProfile}
	dir := p.rewrite(t, m)
	temper(t, nil, "verify", p.executable(), filepath.Join(dir, executableName))
	checkRuns(t, p, m, dir)
}
