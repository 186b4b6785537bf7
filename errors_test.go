package temper_test

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// built is testdata/counted.c in a folder of its own.
type built struct {
	*testing.T
	dir, program string
}

func build(t *testing.T) built {
	t.Parallel()
	dir := t.TempDir()
	b := built{t, dir, filepath.Join(dir, "program")}
	testenv.Output(t, testenv.Need(t, "gcc"), "-O2", "-pthread", "testdata/counted.c", "-o", b.program)
	return b
}

func (b built) path(name string) string { return filepath.Join(b.dir, name) }

func (b built) read(name string) []byte {
	b.Helper()
	content, err := os.ReadFile(b.path(name))
	if err != nil {
		b.Fatal(err)
	}
	return content
}

// write makes a file that can be run, and returns its path.
func (b built) write(name, content string) string {
	testenv.WriteProgram(b, b.path(name), []byte(content))
	return b.path(name)
}

// optimize writes the file "out", unless the options name another.
func (b built) optimize(opts temper.Options) (*temper.Summary, error) {
	if opts.Output == "" {
		opts.Output = b.path("out")
	}
	return temper.Optimize(b.Context(), b.program, opts, nil)
}

func (b built) mustOptimize(opts temper.Options) *temper.Summary {
	b.Helper()
	summary, err := b.optimize(opts)
	if err != nil {
		b.Fatal(err)
	}
	b.wantSameBehaviour(summary.Output)
	return summary
}

// wantSameBehaviour runs a rewritten program. If it counts, it does so in the test's folder.
func (b built) wantSameBehaviour(rewritten string) {
	b.Helper()
	got := testenv.Output(b, "env", "TEMPER_PROFILE="+b.path("scratch.counts"), rewritten, "return")
	if want := testenv.Output(b, b.program, "return"); got != want {
		b.Errorf("%s prints %q, want %q", rewritten, got, want)
	}
}

var flag = regexp.MustCompile(`(^| )--[a-z]`)

// as wants an error of that type, whose message names no flag.
func as[E error](t *testing.T, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got %v, want a %T", err, typed)
	}
	if flag.MatchString(err.Error()) {
		t.Errorf("%q names a flag", err)
	}
	return typed
}

func TestRefusedError(t *testing.T) {
	b := build(t)
	b.mustOptimize(temper.Options{All: true})
	script := b.write("script", "#!/bin/sh\n"+strings.Repeat("true\n", 20))
	// The first is no ELF file, and the second fails only the survey.
	for _, path := range []string{script, b.path("out")} {
		_, err := temper.Optimize(t.Context(), path, temper.Options{Output: b.path("again"), All: true}, nil)
		refused := as[*temper.RefusedError](t, err)
		if refused.Path != path || err.Error() != path+" "+refused.Reason {
			t.Errorf("%q has the path %q and the reason %q", err, refused.Path, refused.Reason)
		}
	}

	_, err := temper.Verify(t.Context(), b.path("absent"), b.program)
	if _, refused := errors.AsType[*temper.RefusedError](err); refused || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %#v", err)
	}
}

func TestTrainingError(t *testing.T) {
	b := build(t)
	const command = "{} return; echo broken >&2; exit 3"
	_, err := b.optimize(temper.Options{Train: []string{"true", command}})
	failed := as[*temper.TrainingError](t, err)
	if failed.Command != command || failed.Status != (temper.ExitStatus{Code: 3}) || failed.LastLine != "broken" {
		t.Errorf("got %#v", failed)
	}
}

func TestProfileMismatchError(t *testing.T) {
	b := build(t)
	other := b.write("other.fdata", "1 elsewhere 4 1 elsewhere 10 0 500\n")
	_, err := b.optimize(temper.Options{Profiles: []string{other}})
	mismatch := as[*temper.ProfileMismatchError](t, err)
	if mismatch.Profile != other || mismatch.Program != b.program || mismatch.Matched != 0 {
		t.Errorf("got %#v", mismatch)
	}
}

func TestVerificationError(t *testing.T) {
	b := build(t)
	b.mustOptimize(temper.Options{All: true})
	damaged := b.write("damaged", strings.Replace(string(b.read("out")), "longjmp\x00", "longjmq\x00", 1))
	for _, output := range []string{damaged, b.program} {
		_, err := temper.Verify(t.Context(), b.program, output)
		failed := as[*temper.VerificationError](t, err)
		hasReason := failed.Reason != "" && strings.HasSuffix(err.Error(), failed.Reason)
		if failed.Program != b.program || failed.Output != output || !hasReason {
			t.Errorf("got %#v", failed)
		}
	}
}

func TestDifferenceError(t *testing.T) {
	b := built{T: t, dir: t.TempDir()}
	baseline := b.write("baseline", "#!/bin/sh\necho one\n")
	for ending, want := range map[string]temper.ExitStatus{"echo two": {}, "echo one; exit 4": {Code: 4}} {
		other := b.write("other", "#!/bin/sh\n"+ending+"\n")
		_, err := temper.Compare(t.Context(), baseline, other, temper.CompareOptions{Run: []string{"{}"}}, nil)
		differs := as[*temper.DifferenceError](t, err)
		if differs.Command != "{}" || differs.Baseline != (temper.ExitStatus{}) || differs.Other != want {
			t.Errorf("%s: got %#v", ending, differs)
		}
	}
}

func TestErrNothingToCopy(t *testing.T) {
	b := build(t)
	b.mustOptimize(temper.Options{Train: []string{"{} return"}, SaveProfile: b.path("counts")})
	idle := temper.Selection{Only: []string{"once"}}
	for name, opts := range map[string]temper.Options{
		"all skipped":    {All: true, Selection: temper.Selection{Only: []string{"main"}, Skip: []string{"main"}}},
		"none allowed":   {All: true, Selection: temper.Selection{Allow: func([]string) bool { return false }}},
		"not in profile": {Profiles: []string{b.path("counts")}, Selection: idle},
		"not trained":    {Train: []string{"{} return"}, Selection: idle},
	} {
		_, err := b.optimize(opts)
		if !errors.Is(err, temper.ErrNothingToCopy) || flag.MatchString(err.Error()) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestInvalidOptionsNameNoFlag(t *testing.T) {
	for i, err := range []error{
		(&temper.Options{}).Validate(),
		(&temper.Options{All: true, SaveProfile: "counts"}).Validate(),
		(&temper.Options{All: true, MinMatch: 2}).Validate(),
		(&temper.Options{All: true, ColdBlocks: "warm"}).Validate(),
		temper.CompareOptions{Run: []string{"{}"}, Rounds: 1}.Validate(),
		temper.ConvertOptions{Format: "text"}.Check(1),
		temper.ConvertOptions{Format: "pprof", ProfiledBinary: "ran"}.Check(1),
		temper.MergeOptions{Weights: []float64{1}}.Check(2),
		temper.MergeOptions{Weights: []float64{-1}}.Check(1),
	} {
		if err == nil || flag.MatchString(err.Error()) {
			t.Errorf("case %d gives %v", i, err)
		}
	}
}

func errorOf[Result any](_ *Result, err error) error { return err }

func TestEveryJobCanBeCanceled(t *testing.T) {
	b := build(t)
	b.mustOptimize(temper.Options{Train: []string{"{} return"}, SaveProfile: b.path("counts")})
	// A cause of the caller's own does not match context.Canceled by itself.
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("shutting down"))

	out, profiles := b.path("never"), []string{b.path("counts")}
	optimizing := temper.Options{Output: out, Profiles: profiles}
	instrumenting := temper.InstrumentOptions{Output: out, Counts: b.path("more")}
	comparing := temper.CompareOptions{Run: []string{"{} return"}}
	converting := temper.ConvertOptions{Output: out, Format: "pprof"}
	for name, err := range map[string]error{
		"Optimize":        errorOf(temper.Optimize(ctx, b.program, optimizing, nil)),
		"Instrument":      errorOf(temper.Instrument(ctx, b.program, instrumenting, nil)),
		"Verify":          errorOf(temper.Verify(ctx, b.program, b.path("out"))),
		"Compare":         errorOf(temper.Compare(ctx, b.program, b.path("out"), comparing, nil)),
		"Record":          errorOf(temper.Record(ctx, temper.RecordOptions{Output: out, Command: []string{"true"}})),
		"DescribeProfile": errorOf(temper.DescribeProfile(ctx, profiles[0])),
		"MergeProfiles":   errorOf(temper.MergeProfiles(ctx, profiles, temper.MergeOptions{Output: out}, nil)),
		"ConvertProfile":  errorOf(temper.ConvertProfile(ctx, profiles, converting, nil)),
	} {
		b.wantCanceled(name, err, out)
	}
}

func TestEveryStageCanBeCanceled(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains and compares many times")
	}
	b := build(t)
	opts := temper.Options{
		Output:  b.path("out"),
		Report:  b.path("page.html"),
		Train:   []string{"{} return"},
		Compare: temper.CompareOptions{Run: []string{"{} return"}, Rounds: 6, MinGain: math.Inf(-1)},
	}
	stages := "reading,adding counters,verifying,training,inferring,laying out,comparing,reporting"
	for last := range strings.SplitSeq(stages, ",") {
		ctx, cancel := context.WithCancelCause(t.Context())
		_, err := temper.Optimize(ctx, b.program, opts, func(stage string, _, _ int) {
			if stage == last {
				cancel(errors.New("shutting down"))
			}
		})
		cancel(nil)
		b.wantCanceled(last, err, opts.Output)
	}
}

// wantCanceled wants no output, and no verdict on the program.
func (b built) wantCanceled(name string, err error, output string) {
	b.Helper()
	_, refused := errors.AsType[*temper.RefusedError](err)
	_, unverified := errors.AsType[*temper.VerificationError](err)
	if !errors.Is(err, context.Canceled) || refused || unverified {
		b.Errorf("%s: got %v", name, err)
	}
	if _, err := os.Stat(output); err == nil {
		b.Errorf("%s wrote its output", name)
	}
}
