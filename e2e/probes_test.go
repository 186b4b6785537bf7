package e2e

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// A probe is an SDT note: the address of a nop that a tracer may replace with a breakpoint.
type probe struct {
	pc          uint64
	description string // the provider, the name and where the arguments are
}

func readProbes(t *testing.T, im image) []probe {
	t.Helper()
	section := im.Section(".note.stapsdt")
	if section == nil {
		t.Fatal("the file has no SDT notes")
	}
	data, err := section.Data()
	must(t, err)
	var probes []probe
	for _, n := range parseNotes(t, data) {
		const threeAddresses = 24
		probes = append(probes, probe{binary.LittleEndian.Uint64(n.data), string(n.data[threeAddresses:])})
	}
	return probes
}

func TestProbesAreRepeatedForCopies(t *testing.T) {
	t.Parallel()
	c := newConfig("fixtures/probes.c", "gcc -O2 pie -fcf-protection=none")
	forEachRewrite(t, c, func(t *testing.T, p *program, _ mode, dir string) {
		checkCopies(t, p, dir, []string{"early", "late"}, nil)
		path := filepath.Join(dir, executableName)
		output := openImage(t, path)
		probes := readProbes(t, output)
		for _, old := range readProbes(t, openImage(t, p.executable())) {
			repeats := func(now probe) bool { return now.description == old.description && output.inCopy(now.pc) }
			if !slices.Contains(probes, old) || !slices.ContainsFunc(probes, repeats) {
				t.Errorf("the probe %q must be at %#x and in a copy; the output has %+v",
					old.description, old.pc, probes)
			}
		}
		for _, now := range probes {
			const nop = 0x90
			if got := output.bytesAt(t, now.pc, 1)[0]; got != nop {
				t.Errorf("the probe %q at %#x is on the byte %#x, not on a nop", now.description, now.pc, got)
			}
		}

		// The program passes this probe twice: from a direct call, and from the old entry.
		session := testenv.Output(t, testenv.Need(t, "gdb"),
			gdbArguments(path, "break -probe-stap sample:early", "ignore 1 100", "run", "info breakpoints")...)
		if !strings.Contains(session, "exited normally") || !strings.Contains(session, "already hit 2 times") {
			t.Errorf("gdb did not stop at the probe twice and run to the end:\n%s", session)
		}
	})
}
