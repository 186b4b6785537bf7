package e2e

import (
	"bytes"
	"path/filepath"
	"testing"
)

func TestSameInputGivesSameBytes(t *testing.T) {
	t.Parallel()
	// A static program has enough functions for workers to finish out of order.
	checkSameBytes(t, buildProgram(t, newConfig("programs/exceptions.cc", "g++ -O2 static")))
}

func checkSameBytes(t *testing.T, p *program) {
	dir := t.TempDir()
	profile := filepath.Join(dir, "profile")
	temper(t, nil, "optimize", p.executable(), "-o", filepath.Join(dir, "trained"),
		"--train", "{}", "--save-profile", profile)
	checkSameBehaviour(t, "trained", observe(t, nil, filepath.Join(dir, "trained")), p.trained)

	for name, args := range map[string][]string{
		"profile":  {"optimize", "--profile", profile},
		"shuffle":  {"optimize", "--blocks=shuffle", "--seed", "1", "--all"},
		"counting": {"instrument", "--counts", filepath.Join(dir, "counts")},
	} {
		t.Run(name, func(t *testing.T) {
			rewrite := func(threads string) string {
				output := filepath.Join(t.TempDir(), executableName)
				command := append([]string{args[0], p.executable(), "-o", output}, args[1:]...)
				temper(t, []string{"GOMAXPROCS=" + threads}, command...)
				return output
			}
			// The others must have the same bytes, so one run stands for all.
			first := rewrite("1")
			checkSameBehaviour(t, "unseen", observe(t, nil, first, unseenArgument), p.unseen)
			want := readFile(t, first)
			for _, threads := range []string{"1", "2", "7"} {
				if !bytes.Equal(want, readFile(t, rewrite(threads))) {
					t.Errorf("a run with GOMAXPROCS=%s differs from the first, with 1", threads)
				}
			}
		})
	}
}

// If the seed did nothing, the stress mode would test a single order.
func TestSeedChangesTheOrder(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("programs/switch.c", "gcc -O2 pie"))
	origins := func(seed int) []byte {
		m := mode{kind: shuffled, seed: seed}
		dir := p.rewrite(t, m)
		checkRuns(t, p, m, dir)
		return originMap(t, filepath.Join(dir, executableName))
	}
	if bytes.Equal(origins(1), origins(2)) {
		t.Error("seeds 1 and 2 give the same origin map")
	}
}
