package gather

import (
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/locate"
	"github.com/temper-opt/temper/internal/testkit/sample"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// dispatcher calls through one pointer, and then jumps through another. slow costs much more than quick, and relay
// passes its calls on to it. No pointer leads to hidden.
const dispatcher = `
function dispatch
	push %rsi
	mov $0x1234567, %ecx
site:
	call *%rdi
	pop %rax
tail:
	jmp *%rax
end dispatch
function quick
	add $1, %eax
	ret
end quick
function slow
	.rept 180
	add $2, %eax
	.endr
	ret
end slow
function relay
	neg %edi
	jmp slow
end relay
function hidden
	bswap %eax
	ret
end hidden
.data
	.quad quick, slow, relay
`

// A call is the label of a site and that of a target.
type call struct{ site, target string }

// shares has for some calls their share of their sites' counts.
type shares map[call]float64

// recordingOf returns a file with one module, whose places are p's addresses.
func recordingOf(p *sample.Program, fill func(m *profile.Module, at func(label string) profile.Place)) *profile.File {
	m := profile.NewModule(p.Path, nil, profile.Addresses)
	fill(m, func(label string) profile.Place {
		if label == "" {
			return profile.Elsewhere
		}
		return profile.Place(p.Addr(label))
	})
	r := &profile.Recording{
		Samples: locate.Total(m.Samples), Branches: locate.Total(m.Branches), Modules: []*profile.Module{m},
	}
	return &profile.File{Parts: []profile.Part{{Weight: 1, Recording: r}}}
}

// branchRecords has 100 calls of dispatch. A tenth of its own calls leave the program.
func branchRecords(p *sample.Program) *profile.File {
	return recordingOf(p, func(m *profile.Module, at func(string) profile.Place) {
		for c, n := range map[call]uint64{
			{"", "dispatch"}: 100, {"tail", "relay"}: 100,
			{"site", "quick"}: 60, {"site", "slow"}: 30, {"site", ""}: 10,
		} {
			m.Branches[profile.Pair{From: at(c.site), To: at(c.target)}] = n
		}
	})
}

func branchShares() shares {
	return shares{{"site", "quick"}: 0.6, {"site", "slow"}: 0.3, {"tail", "relay"}: 1}
}

func signedSum(t *testing.T, p *sample.Program, files ...*profile.File) *profile.Profile {
	t.Helper()
	sum := newSum(t, p, Options{Signed: true, MinMatch: -1})
	for _, file := range files {
		if err := sum.Add(t.Context(), "file", file); err != nil {
			t.Fatal(err)
		}
	}
	whole, _, err := sum.Finish(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return whole
}

func fileOf(counted *profile.Profile, weight float64) *profile.File {
	return &profile.File{Parts: []profile.Part{{Weight: weight, Profile: counted}}}
}

// wantShares checks all the targets of a profile of p.
func wantShares(t *testing.T, p *sample.Program, counted *profile.Profile, want shares, tolerance float64) {
	t.Helper()
	got := shares{}
	labels := map[uint64]string{p.Addr("site"): "site", p.Addr("tail"): "tail"}
	for _, f := range counted.Functions {
		for block, targets := range f.TargetsByBlock() {
			for _, target := range targets {
				share := float64(target.Count) / float64(f.Blocks[block].Count.Value)
				got[call{labels[target.Site], p.Symbol(target.Addr)}] = share
			}
		}
	}
	if !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance }) {
		t.Errorf("the shares are %v, want %v", got, want)
	}
}

func TestBranchRecordsGiveTargets(t *testing.T) {
	p := sample.Assemble(t, dispatcher)
	wantShares(t, p, signedSum(t, p, branchRecords(p)), branchShares(), 0)
}

func TestTargetsAreWeighedWithTheirBlocks(t *testing.T) {
	p := sample.Assemble(t, dispatcher)
	other := signedSum(t, p, branchRecords(p))
	other.Functions[0].Targets = []profile.Target{{Site: p.Addr("site"), Addr: p.Addr("slow"), Count: 100}}
	sum := signedSum(t, p, fileOf(signedSum(t, p, branchRecords(p)), 1), fileOf(other, 3))
	wantShares(t, p, sum, shares{{"site", "quick"}: 0.15, {"site", "slow"}: 0.825, {"tail", "relay"}: 0.25}, 0.001)
}

// outlines is branchRecords as BOLT's YAML has them. Its blocks have that offset, or -1 if it has no hashes.
func outlines(p *sample.Program, offset int32) *profile.File {
	outline := func(name string, entered uint64, calls ...profile.OutlineCall) profile.Outline {
		instrs := p.Graph(name, lift.ForLayout).Blocks[0].Instrs
		block := profile.OutlineBlock{Instrs: instrs, Offset: offset, Calls: calls}
		return profile.Outline{Name: name + "/1", Entered: entered, AllBlocks: 1, Blocks: []profile.OutlineBlock{block}}
	}
	from := func(site, callee string, n uint64) profile.OutlineCall {
		return profile.OutlineCall{Offset: uint32(p.Addr(site) - p.Addr("dispatch")), Callee: callee + "/1", Count: n}
	}
	m := profile.NewModule("", nil, profile.Symbols)
	m.Outlines = []profile.Outline{
		outline("dispatch", 100, from("site", "quick", 60), from("site", "slow", 30), from("tail", "relay", 100)),
		outline("quick", 60),
		outline("slow", 30),
		outline("relay", 100),
	}
	r := &profile.Recording{Branches: 190, Modules: []*profile.Module{m}}
	return &profile.File{Parts: []profile.Part{{Weight: 1, Recording: r}}}
}

func TestOutlinesGiveTargetsAndCountEachEntryOnce(t *testing.T) {
	p := sample.Assemble(t, dispatcher)
	counted := signedSum(t, p, outlines(p, 0))
	wantShares(t, p, counted, branchShares(), 0)
	if got := counted.ByFunction()[p.Addr("quick")][0].Blocks[0].Count; got != cfg.Known(60) {
		t.Errorf("quick was entered %v times, want 60", got)
	}
}

// changedDispatcher moves every function, and the sites within theirs.
func changedDispatcher() string {
	return ".p2align 8\n" + strings.Replace(dispatcher, "site:", "inc %edx\nsite:", 1)
}

func TestTargetsOfOutlinesReachALaterBuild(t *testing.T) {
	p := sample.Assemble(t, changedDispatcher())
	wantShares(t, p, signedSum(t, p, outlines(sample.Assemble(t, dispatcher), -1)), branchShares(), 0.02)
}

func TestTargetsReachALaterBuild(t *testing.T) {
	old := sample.Assemble(t, dispatcher)
	gone := strings.NewReplacer("quick", "other", "add $1, %eax", "imul %ecx, %edx\nmov (%rdx), %eax\nnot %eax")
	for name, test := range map[string]struct {
		source string
		want   shares
	}{
		"moved":            {".p2align 8\n" + dispatcher, branchShares()},
		"changed":          {changedDispatcher(), branchShares()},
		"a target is gone": {gone.Replace(dispatcher), shares{{"site", "slow"}: 0.3, {"tail", "relay"}: 1}},
		"another site":     {strings.Replace(dispatcher, "site:", "call *%rdx\nsite:", 1), shares{}},
	} {
		t.Run(name, func(t *testing.T) {
			p := sample.Assemble(t, test.source)
			wantShares(t, p, signedSum(t, p, fileOf(signedSum(t, old, branchRecords(old)), 1)), test.want, 0.02)
		})
	}
}

// strippedSum is signedSum for p without its symbols.
func strippedSum(t *testing.T, p *sample.Program, file *profile.File) *profile.Profile {
	t.Helper()
	testenv.Output(t, testenv.Need(t, "strip"), "-o", p.Path+".stripped", p.Path)
	return signedSum(t, sample.Open(t, p.Path+".stripped"), file)
}

func TestTargetsReachAStrippedBuildUnlessTheyHaveLookAlikes(t *testing.T) {
	old := sample.Assemble(t, dispatcher)
	twins := "function filler\n.rept 20\nnot %ecx\n.endr\nret\nend filler\n" +
		"function twin\nadd $1, %eax\nret\nend twin\nfunction quick"
	for name, test := range map[string]struct {
		source string
		want   shares
	}{
		"distinct": {".p2align 8\n" + dispatcher, branchShares()},
		"twins": {
			strings.Replace(dispatcher, "function quick", twins, 1),
			shares{{"site", "slow"}: 0.3, {"tail", "relay"}: 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := sample.Assemble(t, test.source)
			counted := fileOf(strippedSum(t, old, branchRecords(old)), 1)
			wantShares(t, p, strippedSum(t, p, counted), test.want, 0.02)
		})
	}
}

// callChains has samples that are spread evenly over some functions, all below the one indirect call.
func callChains(p *sample.Program, below byName) *profile.File {
	return recordingOf(p, func(m *profile.Module, at func(string) profile.Place) {
		m.Samples[at("dispatch")] = 100
		for name, n := range below {
			if name != "" {
				var instrs []uint64
				for addr := range p.Instructions(&p.Graph(name, lift.ForLayout).Blocks[0]) {
					instrs = append(instrs, addr)
				}
				for i := range int(n) {
					m.Samples[profile.Place(instrs[i%len(instrs)])]++
				}
			}
			m.Callers[at("site")+1] += n
			m.Links[profile.Pair{From: at("site") + 1, To: at(name)}] = n
		}
	})
}

func TestCallChainsGiveTargets(t *testing.T) {
	p := sample.Assemble(t, dispatcher)
	for name, test := range map[string]struct {
		below byName
		want  shares
	}{
		"one target":             {byName{"quick": 998}, shares{{"site", "quick"}: 1}},
		"few samples":            {byName{"quick": 7}, shares{}},
		"a library takes half":   {byName{"quick": 500, "": 500}, shares{{"site", "quick"}: 0.5}},
		"a tail call":            {byName{"relay": 500, "slow": 5000}, shares{{"site", "relay"}: 1}},
		"no pointer leads there": {byName{"hidden": 500}, shares{}},
	} {
		t.Run(name, func(t *testing.T) { wantShares(t, p, signedSum(t, p, callChains(p, test.below)), test.want, 0.1) })
	}
}

func TestCallChainsWeighTargetsByCallsAndNotByTime(t *testing.T) {
	p := sample.Assemble(t, dispatcher)
	counted := signedSum(t, p, callChains(p, byName{"quick": 100, "slow": 400}))
	calls := map[string]uint64{}
	for _, target := range counted.ByFunction()[p.Addr("dispatch")][0].Targets {
		calls[p.Symbol(target.Addr)] = target.Count
	}
	if calls["slow"] == 0 || calls["quick"] <= calls["slow"] {
		t.Errorf("the calls are %v, although each of slow takes far longer", calls)
	}
}
