package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// unseenArgument sends a test program down the paths that training, which passes no argument, never took.
const unseenArgument = "unseen"

// A behaviour is the outcome of a test program, with the marks taken out of its standard error.
type behaviour struct {
	outcome
	marks []mark
}

// A mark is a program's report that it passed an IN_COPY.
type mark struct {
	module string
	offset uint64 // of the pc, from the module's ELF header
	site   string
}

func (b behaviour) String() string {
	return fmt.Sprintf("status %d, %d marks\n-- stdout\n%s-- stderr\n%s", b.status, len(b.marks), b.stdout, b.stderr)
}

func observe(t *testing.T, env []string, path string, args ...string) behaviour {
	t.Helper()
	b := behaviour{outcome: run(t, env, path, args...)}
	var rest strings.Builder
	for line := range strings.Lines(b.stderr) {
		var m mark
		if _, err := fmt.Sscanf(line, "in-copy %s %x %s", &m.module, &m.offset, &m.site); err == nil {
			b.marks = append(b.marks, m)
		} else {
			rest.WriteString(line)
		}
	}
	b.stderr = rest.String()
	return b
}

func checkSameBehaviour(t *testing.T, which string, got, want behaviour) {
	t.Helper()
	if got.outcome != want.outcome || len(got.marks) != len(want.marks) {
		t.Fatalf("the %s run differs\nrewritten: %s\noriginal: %s", which, got, want)
	}
}

// checkRuns runs the rewrite of p that is in dir. It must behave as p does, and do so in the copies.
func checkRuns(t *testing.T, p *program, m mode, dir string) {
	t.Helper()
	path := filepath.Join(dir, executableName)
	trained := observe(t, nil, path)
	checkSameBehaviour(t, "trained", trained, p.trained)
	unseen := observe(t, nil, path, unseenArgument)
	checkSameBehaviour(t, "unseen", unseen, p.unseen)

	if m.kind == halved {
		return
	}
	marks := trained.marks
	// From a profile, the code that training never reached may stay behind.
	if m.kind != fromProfile {
		marks = append(marks, unseen.marks...)
	}
	for _, mod := range p.modules {
		checkMarks(t, marks, mod, filepath.Join(dir, mod.name))
	}
}

// checkMarks wants each mark that a module reported to lie in a copy in its output file.
func checkMarks(t *testing.T, marks []mark, mod module, outputPath string) {
	t.Helper()
	base, output := openImage(t, mod.path).base(), openImage(t, outputPath)
	reported := map[mark]bool{}
	for _, m := range marks {
		// A return address may be the first byte after the code that made the call.
		if m.module == mod.name && !reported[m] && !output.inCopy(base+m.offset-1) {
			reported[m] = true
			t.Errorf("%s: %s ran at %#x, outside the copies", mod.name, m.site, base+m.offset)
		}
	}
}
