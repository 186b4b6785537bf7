package estimate

import (
	"math"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/locate"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// diamond has two arms of the same cost.
const diamond = `
function diamond
	test %edi, %edi
	je right
left:
	add $1, %eax
	add $2, %eax
	jmp join
right:
	add $3, %eax
	add $4, %eax
	add $5, %eax
join:
	add $6, %eax
	ret
end diamond
`

// byLabel has a count for each of some labels.
type byLabel map[string]uint64

// result is the records of a sample.
type result struct {
	*sample.Program
	t       *testing.T
	records []profile.Function
}

func estimated(t *testing.T, p *sample.Program, zeros freq.ZeroCount, samples, callers byLabel) result {
	t.Helper()
	observed := locate.NewObservations()
	for label, n := range samples {
		observed.Samples[p.Addr(label)] = n
	}
	for label, n := range callers {
		observed.Callers[p.Addr(label)+1] = n // a call chain may give any byte of the call
	}
	return estimatedFrom(t, p, zeros, observed)
}

func estimatedFrom(t *testing.T, p *sample.Program, zeros freq.ZeroCount, observed *locate.Observations) result {
	t.Helper()
	records, err := Counts(t.Context(), lift.NewGraphCache(p.Program), observed, zeros)
	if err != nil {
		t.Fatal(err)
	}
	return result{Program: p, t: t, records: records}
}

// record returns that of the function with a label, or nil.
func (r result) record(label string) *profile.Function {
	for i := range r.records {
		if r.records[i].Addr == r.Function(label).Addr {
			return &r.records[i]
		}
	}
	return nil
}

// count returns that of the block with a label.
func (r result) count(label string) float64 {
	r.t.Helper()
	f := r.record(label)
	if f == nil {
		r.t.Fatalf("the function of %s has no record", label)
	}
	count := f.Blocks[r.Block(r.Graph(label, lift.ForLayout), label)].Count
	if !count.Known {
		r.t.Fatalf("the count of %s is unknown", label)
	}
	return float64(count.Value)
}

// wantRatio checks the ratio of the counts of two blocks.
func (r result) wantRatio(a, b string, low, high float64) {
	r.t.Helper()
	if ratio := r.count(a) / r.count(b); !(ratio >= low && ratio <= high) {
		r.t.Errorf("%s ran %g times as often as %s, want %g to %g", a, ratio, b, low, high)
	}
}

// maxLoss is the share of a flow that rounding may lose.
const maxLoss = 0.001

// wantConserved checks that what flows into each block also flows out of it.
func (r result) wantConserved() {
	r.t.Helper()
	for _, f := range r.records {
		in, out := map[int32]uint64{}, map[int32]uint64{}
		for _, e := range f.Edges {
			in[e.To] += e.Count.Value
			out[e.From] += e.Count.Value
		}
		for i, b := range f.Blocks {
			inflow := in[int32(i)]
			outflow, hasEdges := out[int32(i)] // a return has none
			if b.Count.Value != inflow {
				r.t.Errorf("block %d has count %d and inflow %d", i, b.Count.Value, inflow)
			}
			if hasEdges && math.Abs(float64(inflow)-float64(outflow)) > 1+maxLoss*float64(inflow) {
				r.t.Errorf("block %d has inflow %d and outflow %d", i, inflow, outflow)
			}
		}
	}
}

func TestArmsOfADiamondFollowTheirSamples(t *testing.T) {
	p := sample.Assemble(t, diamond)
	for hot, cold := range map[string]string{"left": "right", "right": "left"} {
		r := estimated(t, p, freq.Conservative, byLabel{"diamond": 3400, hot: 900, cold: 100, "join": 700}, nil)
		r.wantRatio(hot, cold, 3, 20)
		r.wantRatio("join", "diamond", 1-maxLoss, 1)
		r.wantConserved()
	}
}

func TestALoopRunsMoreOftenThanItsEntry(t *testing.T) {
	p := sample.Assemble(t, `
function sum
	xor %eax, %eax
body:
	add %edi, %eax
count:
	dec %edi
again:
	jne body
done:
	ret
end sum`)
	fewRounds := byLabel{"sum": 20, "body": 150, "count": 400, "again": 50, "done": 3}
	short := estimated(t, p, freq.Conservative, fewRounds, nil)
	short.wantRatio("body", "sum", 3, 20)
	short.wantConserved()
	manyRounds := byLabel{"sum": 20, "body": 3000, "count": 40000, "again": 5000, "done": 3}
	long := estimated(t, p, freq.Conservative, manyRounds, nil)
	long.wantRatio("body", "sum", 300, 2000)
	long.wantRatio("done", "sum", 1-maxLoss, 1)
	long.wantConserved()
}

func TestSlowInstructionsDrawMoreSamplesForTheSameCount(t *testing.T) {
	p := sample.Assemble(t, `
function f
	test %edi, %edi
	je slow
quick:
	add %esi, %eax
	ret
slow:
	div %esi
	ret
end f`)
	r := estimated(t, p, freq.Conservative, byLabel{"f": 3000, "quick": 500, "slow": 500}, nil)
	r.wantRatio("quick", "slow", 3, 20)
}

func TestAnUnsampledArmIsColdOnlyIfZerosAreTrusted(t *testing.T) {
	p := sample.Assemble(t, diamond)
	samples := byLabel{"diamond": 12, "left": 3, "join": 3}
	if n := estimated(t, p, freq.Conservative, samples, nil).count("right"); n == 0 {
		t.Error("a conservative estimate makes the arm cold")
	}
	if n := estimated(t, p, freq.Optimistic, samples, nil).count("right"); n != 0 {
		t.Errorf("an optimistic estimate gives the arm %g", n)
	}
}

func TestAPathThatNeverReturnsIsCold(t *testing.T) {
	p := sample.Assemble(t, `
function f
	test %edi, %edi
	je good
bad:
	call fail
good:
	ret
end f
function fail
	ud2
end fail`)
	r := estimated(t, p, freq.Conservative, byLabel{"f": 5}, nil)
	if r.count("bad") != 0 || r.count("good") == 0 || r.record("fail") != nil {
		t.Errorf("got %+v", r.records)
	}
}

func TestOneSampleIsTooFewToOrderBlocksBy(t *testing.T) {
	p := sample.Assemble(t, diamond)
	for n, want := range map[uint64]profile.Basis{1: profile.Guessed, 2: profile.Estimated} {
		if got := estimated(t, p, freq.Conservative, byLabel{"left": n}, nil).record("diamond").Basis; got != want {
			t.Errorf("with %d samples the basis is %d, want %d", n, got, want)
		}
	}
}

const calls = `
function once
	call leaf
	ret
end once
function twice
	call leaf
	call leaf
	ret
end twice
function leaf
	jmp tail
end leaf
function tail
	ret
end tail
function unused
	ret
end unused
`

func TestAnUnsampledCalleeTakesItsEntriesFromItsCallers(t *testing.T) {
	p := sample.Assemble(t, calls)
	one := estimated(t, p, freq.Conservative, byLabel{"once": 1}, nil)
	// Had it run as often as it was called, it would have drawn a sample too.
	one.wantRatio("leaf", "once", 0.3, 0.99)
	one.wantRatio("tail", "leaf", 0.3, 0.99)
	if one.record("twice") != nil || one.record("unused") != nil {
		t.Error("a function that nothing calls has a record")
	}
	both := estimated(t, p, freq.Conservative, byLabel{"once": 1, "twice": 1}, nil)
	if both.count("leaf") <= one.count("leaf") {
		t.Errorf("leaf has %g entries with three calls, and %g with one", both.count("leaf"), one.count("leaf"))
	}
}

func TestACalleesSamplesShowWhichArmRan(t *testing.T) {
	p := sample.Assemble(t, `
function f
	test %edi, %edi
	je right
left:
	call a
	ret
right:
	call b
	ret
end f
function a
	ret
end a
function b
	ret
end b`)
	estimated(t, p, freq.Conservative, byLabel{"f": 2, "a": 20, "b": 1}, nil).wantRatio("left", "right", 2, 100)
	estimated(t, p, freq.Conservative, byLabel{"f": 2, "a": 1, "b": 20}, nil).wantRatio("right", "left", 2, 100)
}

func TestACallChainShowsThatACallerRan(t *testing.T) {
	r := estimated(t, sample.Assemble(t, calls), freq.Optimistic, byLabel{"tail": 5}, byLabel{"twice": 5})
	if r.count("twice") == 0 || r.record("once") != nil {
		t.Errorf("got %+v", r.records)
	}
}

func TestCompleteFillsTheGapsOfAHint(t *testing.T) {
	p := sample.Assemble(t, diamond)
	hinter := func(g *lift.Graph) Hint {
		hint := Hint{Blocks: make([]cfg.Count, len(g.Blocks)), Edges: make([]float64, len(g.Edges))}
		hint.Blocks[p.Block(g, "diamond")] = cfg.Known(1000)
		hint.Edges[p.Edge(g, "diamond", "left")] = 2
		hint.Edges[p.Edge(g, "diamond", "right")] = 18
		return hint
	}
	changed := []*lift.Function{p.Function("diamond")}
	records, err := Complete(t.Context(), lift.NewGraphCache(p.Program), changed, nil, func() Hinter { return hinter })
	if err != nil {
		t.Fatal(err)
	}
	r := result{Program: p, t: t, records: records}
	if n := r.count("join"); n < 990 || n > 1010 {
		t.Errorf("join ran %g times, want 1000", n)
	}
	r.wantRatio("right", "left", 8, 10)
	r.wantConserved()
}
