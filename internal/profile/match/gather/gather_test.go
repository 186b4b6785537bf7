package gather

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/stale"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// source has three functions of one block, each with four instructions.
const source = `
function first
	add $1, %eax
	add $2, %eax
	add $3, %eax
	ret
end first
function second
	shl $1, %eax
	shl $2, %eax
	shl $3, %eax
	ret
end second
function third
	imul %esi, %eax
	neg %eax
	bswap %eax
	ret
end third
`

// byName has a count for each of some functions.
type byName map[string]uint64

// counts returns a signed profile of p, in which functions of one block were called so many times.
func counts(p *sample.Program, weight float64, calls byName) *profile.File {
	counted := &profile.Profile{Program: profile.Program{Name: "sample", Build: p.Image.Fingerprint()}}
	signer := stale.NewSigner(p.Program)
	for name, n := range calls {
		g := p.Graph(name, lift.ForLayout)
		c := attach.NewCounts(g)
		c.Blocks[0] = cfg.Known(n)
		c.Edges[0] = cfg.Known(n)
		var f profile.Function
		attach.Describe(&f, p.Program, g, c)
		signer.Sign(&f, g)
		counted.Functions = append(counted.Functions, f)
	}
	return &profile.File{Parts: []profile.Part{{Weight: weight, Profile: counted}}}
}

// samples returns a recording of the file at path, with samples at the entries of p's functions.
func samples(p *sample.Program, path string, weight float64, at byName) *profile.File {
	m := profile.NewModule(path, nil, profile.Addresses)
	r := &profile.Recording{Modules: []*profile.Module{m}}
	for name, n := range at {
		m.Samples[profile.Place(p.Addr(name))] = n
		r.Samples += n
	}
	return &profile.File{Parts: []profile.Part{{Weight: weight, Recording: r}}}
}

func newSum(t *testing.T, p *sample.Program, opts Options) *Sum {
	t.Helper()
	opts.Path = p.Path
	sum, err := New(lift.NewGraphCache(p.Program), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sum.Close)
	return sum
}

// gathered returns the entry count of each function in the sum of some files.
func gathered(t *testing.T, p *sample.Program, files ...*profile.File) (map[string]float64, *Quality) {
	t.Helper()
	sum := newSum(t, p, Options{})
	for _, file := range files {
		if err := sum.Add(t.Context(), "file", file); err != nil {
			t.Fatal(err)
		}
	}
	whole, quality, err := sum.Finish(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	entries := map[string]float64{}
	for _, f := range whole.Functions {
		entries[f.Name] += float64(f.Blocks[0].Count.Value)
	}
	return entries, quality
}

func wantNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= want/1000) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestCountsOfTheSameBuildAddUp(t *testing.T) {
	p := sample.Assemble(t, source)
	entries, quality := gathered(t, p, counts(p, 1, byName{"first": 10, "second": 3}), counts(p, 1, byName{"first": 5}))
	wantNear(t, "first", entries["first"], 15)
	wantNear(t, "second", entries["second"], 3)
	if quality.Stale || quality.Match != (Match{Exact: 1}) {
		t.Errorf("the quality is %+v", quality)
	}
}

func TestWeightsMultiplyCounts(t *testing.T) {
	p := sample.Assemble(t, source)
	entries, _ := gathered(t, p, counts(p, 0.5, byName{"first": 100}), counts(p, 2, byName{"first": 1, "second": 10}))
	// The lightest file keeps its counts, so that none loses precision.
	wantNear(t, "first", entries["first"], 100+4*1)
	wantNear(t, "second", entries["second"], 4*10)
}

func TestCountsAndSamplesGetEqualTotalsTimesTheirWeights(t *testing.T) {
	p := sample.Assemble(t, source)
	for _, weight := range []float64{1, 3} {
		counted := counts(p, 1, byName{"first": 7})
		sampled := samples(p, p.Path, weight, byName{"second": 500})
		entries, _ := gathered(t, p, counted, sampled)
		wantNear(t, "the ratio of samples to counts", entries["second"]/entries["first"], weight)
	}
}

func TestQualityOfARecording(t *testing.T) {
	p := sample.Assemble(t, source+".p2align 6\nfunction far\nret\nend far")
	file := samples(p, p.Path, 1, byName{"first": 9, "far": 1})
	file.Parts[0].Recording.Samples = 40 // the others fell in libraries
	_, quality := gathered(t, p, file)
	wantNear(t, "the share in the program", quality.InProgram, 0.25)
	wantNear(t, "the coverage", quality.Coverage, 0.9) // one sample in ten is alone in its cache line
	if quality.Samples != 40 || quality.Thick || quality.Stale {
		t.Errorf("the quality is %+v", quality)
	}
}

// nextBuild moves first, changes a constant in second, and drops third.
func nextBuild(t *testing.T) *sample.Program {
	t.Helper()
	kept, _, _ := strings.Cut(source, "function third")
	return sample.Assemble(t, ".p2align 8\n"+strings.Replace(kept, "shl $3", "shl $4", 1))
}

func TestAStaleProfileIsDividedByHowItMatches(t *testing.T) {
	old := counts(sample.Assemble(t, source), 1, byName{"first": 5000, "second": 3000, "third": 2000})
	entries, quality := gathered(t, nextBuild(t), old)
	wantNear(t, "the exact share", quality.Match.Exact, 0.5)
	wantNear(t, "the inferred share", quality.Match.Inferred, 0.3)
	wantNear(t, "the unmatched share", quality.Match.Unmatched, 0.2)
	wantNear(t, "first", entries["first"], 5000)
	wantNear(t, "second", entries["second"], 3000)
	if !quality.Stale {
		t.Error("the profile is not marked as stale")
	}
}

func TestARenamedFunctionIsMatchedByContent(t *testing.T) {
	old := counts(sample.Assemble(t, source), 1, byName{"first": 50, "third": 20})
	entries, _ := gathered(t, sample.Assemble(t, ".p2align 8\n"+strings.ReplaceAll(source, "third", "last")), old)
	wantNear(t, "last", entries["last"], 20)
}

func TestAProfileThatMatchesTooLittleIsRefused(t *testing.T) {
	old, p := sample.Assemble(t, source), nextBuild(t)
	for minMatch, wantRefusal := range map[float64]bool{0: true, 0.21: true, 0.2: false, -1: false} {
		file := counts(old, 1, byName{"first": 20, "third": 80})
		err := newSum(t, p, Options{MinMatch: minMatch}).Add(t.Context(), "old.counts", file)
		mismatch, refused := errors.AsType[*MismatchError](err)
		switch {
		case refused != wantRefusal, !refused && err != nil:
			t.Errorf("with a least match of %g, got %v", minMatch, err)
		case refused && mismatch.MatchedPercent() != 20:
			t.Errorf("%d%% matches, want 20%%", mismatch.MatchedPercent())
		}
	}
}

func TestARecordingOfAnotherProgramIsAlwaysRefused(t *testing.T) {
	p := sample.Assemble(t, source)
	file := samples(p, "/deployed/other", 1, byName{"first": 100})
	err := newSum(t, p, Options{MinMatch: -1}).Add(t.Context(), "perf.data", file)
	if mismatch, refused := errors.AsType[*MismatchError](err); !refused || mismatch.Matched != 0 {
		t.Errorf("got %v", err)
	}
}
