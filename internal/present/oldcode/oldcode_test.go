package oldcode_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/present/oldcode"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// interpreter is a build of testdata/interpreter.s, with a counting copy that has run.
type interpreter struct {
	*testing.T
	path  string
	image *elfimage.Image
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
	image, err := elfimage.Open(path)
	must(t, err)
	t.Cleanup(image.Close)
	_, err = temper.Instrument(t.Context(), path, temper.InstrumentOptions{Output: path + ".counting", Counts: path + ".counts"}, nil)
	must(t, err)
	testenv.Output(t, path+".counting")
	return interpreter{t, path, image}
}

func (p interpreter) address(name string) uint64 {
	return p.image.Symbols[slices.IndexFunc(p.image.Symbols, func(s elfimage.Symbol) bool { return s.Name == name })].Value
}

func (p interpreter) optimize(profile string) *temper.Summary {
	summary, err := temper.Optimize(p.Context(), p.path, temper.Options{Output: p.path + ".fast", Profiles: []string{profile}}, nil)
	must(p.T, err)
	testenv.Output(p.T, p.path+".fast")
	return summary
}

func (p interpreter) loss(s *temper.Summary, function string, reason oldcode.Reason) temper.OldCode {
	p.Helper()
	i := slices.IndexFunc(s.InOldCode, func(o temper.OldCode) bool { return o.Function == function && o.Reason == string(reason) })
	if i < 0 {
		p.Fatalf("%s is not named as %q in %v", function, reason, s.InOldCode)
	}
	return s.InOldCode[i]
}

func TestCountsShowWhereTheyEnd(t *testing.T) {
	p := newInterpreter(t)
	s := p.optimize(p.path + ".counts")
	if loss := p.loss(s, "interpret", oldcode.UnresolvedJump); loss.Uncounted != 1 || s.InCopiesSampled {
		t.Errorf("got %+v, and sampled is %v", loss, s.InCopiesSampled)
	}
	// main's loop, helper and brief each run 3,000 instructions, and the last keeps its entry.
	if loss := p.loss(s, "brief", oldcode.OldEntry); math.Abs(loss.Share-1.0/3) > 0.01 || math.Abs(s.InstructionsInCopies-2.0/3) > 0.01 {
		t.Errorf("got %+v, and %v in copies", loss, s.InstructionsInCopies)
	}
}

func TestSamplesShowWhatFollowsAnUnresolvedJump(t *testing.T) {
	p := newInterpreter(t)
	samples := fmt.Sprintf("E cpu-clock\nS %x 3000\nS %x 3000\nS %x 4000\n", p.address("dispatch"), p.address("handler"), p.address("main"))
	must(t, os.WriteFile(p.path+".samples", []byte(samples), 0o644))
	s := p.optimize(p.path + ".samples")
	// The handler has 30% of the samples. The dispatch, which it jumps back to, is lost with it.
	if loss := p.loss(s, "interpret", oldcode.UnresolvedJump); loss.Share < 0.35 || s.InstructionsInCopies > 0.65 || !s.InCopiesSampled {
		t.Errorf("got %+v, and %v in copies", loss, s.InstructionsInCopies)
	}
}

func TestTrainingSamplesAreDividedBySide(t *testing.T) {
	p := newInterpreter(t)
	file, err := os.ReadFile(p.path + ".counting")
	must(t, err)
	counting, err := elfimage.Parse(file)
	must(t, err)
	origins, err := origin.Decode(counting.Content(counting.Section(origin.Section)))
	must(t, err)
	place := func(addr uint64) profile.Place {
		offset, _ := counting.Offset(addr, 1)
		return profile.Place(offset)
	}
	first := func(kind origin.Kind) profile.Place {
		return place(uint64(origins.Spans[slices.IndexFunc(origins.Spans, func(s origin.Span) bool { return s.Kind == kind })].New))
	}
	handler := p.address("handler")
	got, err := oldcode.DivideTraining(p.image, file, map[profile.Place]uint64{place(handler): 1, first(origin.Copied): 20, first(origin.Inserted): 300})
	must(t, err)
	if len(got.Old) != 1 || got.Old[handler] != 1 || got.InCopies != 20 {
		t.Errorf("got %+v", got)
	}
}
