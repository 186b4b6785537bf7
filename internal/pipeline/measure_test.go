package pipeline

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/present/oldcode"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// interpreter is a build of testdata/interpreter.s.
type interpreter struct {
	*testing.T
	path string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newInterpreter(t *testing.T) interpreter {
	path := filepath.Join(t.TempDir(), "interpreter")
	testenv.Output(t, testenv.Need(t, "gcc"), "-no-pie", "testdata/interpreter.s", "-o", path)
	return interpreter{t, path}
}

func (p interpreter) address(name string) uint64 {
	img, err := elfimage.Open(p.path)
	must(p.T, err)
	defer img.Close()
	i := slices.IndexFunc(img.Symbols, func(s elfimage.Symbol) bool { return s.Name == name })
	return img.Symbols[i].Value
}

func (p interpreter) optimize(profile string) *Summary {
	opts := &Options{Output: p.path + ".fast", Profiles: []string{profile}}
	summary, err := Optimize(p.Context(), p.path, opts, nil)
	must(p.T, err)
	testenv.Output(p.T, opts.Output)
	return summary
}

func (p interpreter) loss(s *Summary, function string, reason oldcode.Reason) OldCode {
	p.Helper()
	isIt := func(o OldCode) bool { return o.Function == function && o.Reason == string(reason) }
	i := slices.IndexFunc(s.InOldCode, isIt)
	if i < 0 {
		p.Fatalf("%s is not named as %q in %v", function, reason, s.InOldCode)
	}
	return s.InOldCode[i]
}

func TestCountsShowWhereTheyEnd(t *testing.T) {
	p := newInterpreter(t)
	opts := InstrumentOptions{Output: p.path + ".counting", Counts: p.path + ".counts"}
	_, err := Instrument(t.Context(), p.path, opts, nil)
	must(t, err)
	testenv.Output(t, opts.Output)

	s := p.optimize(opts.Counts)
	if loss := p.loss(s, "interpret", oldcode.UnresolvedJump); loss.Uncounted != 1 || s.Sampled {
		t.Errorf("got %+v, and sampled is %v", loss, s.Sampled)
	}
	// main's loop, helper and brief each run 3,000 instructions, and the last keeps its entry.
	loss := p.loss(s, "brief", oldcode.OldEntry)
	if math.Abs(loss.Share-1.0/3) > 0.01 || math.Abs(s.InCopies-2.0/3) > 0.01 {
		t.Errorf("got %+v, and %v in copies", loss, s.InCopies)
	}
}

func TestSamplesShowWhatFollowsAnUnresolvedJump(t *testing.T) {
	p := newInterpreter(t)
	const format = "E cpu-clock\nS %x 3000\nS %x 3000\nS %x 4000\n"
	samples := fmt.Sprintf(format, p.address("dispatch"), p.address("handler"), p.address("main"))
	must(t, os.WriteFile(p.path+".samples", []byte(samples), 0o644))
	s := p.optimize(p.path + ".samples")
	// The handler has 30% of the samples. The dispatch, which it jumps back to, is lost with it.
	loss := p.loss(s, "interpret", oldcode.UnresolvedJump)
	if loss.Share < 0.35 || s.InCopies > 0.65 || !s.Sampled {
		t.Errorf("got %+v, and %v in copies", loss, s.InCopies)
	}
}
