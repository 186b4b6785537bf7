package plan_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// forks has three ways from its entry to its end.
const forks = `
function forks
	test %edi, %edi
	js negative
second:
	jz zero
positive:
	mov $1, %eax
	jmp done
negative:
	mov $2, %eax
	jmp done
zero:
	mov $3, %eax
done:
	push %rbx
	pop %rbx
	ret
end forks`

// function is a lifted sample, whose blocks go by their labels.
type function struct {
	*sample.Program
	graph  *lift.Graph
	labels []string // by block
}

// lifted returns a function of a sample. labels names all its blocks, the entry first.
func lifted(t *testing.T, program *sample.Program, labels string) function {
	t.Helper()
	names := strings.Fields(labels)
	f := function{Program: program, graph: program.Graph(names[0], lift.ForCounting)}
	f.labels = make([]string, len(f.graph.Blocks))
	for _, name := range names {
		f.labels[f.Block(f.graph, name)] = name
	}
	return f
}

func liftedForks(t *testing.T) function {
	t.Helper()
	return lifted(t, sample.Assemble(t, forks), "forks second positive negative zero done")
}

// edges holds counts by "FROM>TO", where the outside has no name. A missing edge never ran.
type edges map[string]uint64

func (f function) name(block int32) string {
	if block == lift.Outside {
		return ""
	}
	return f.labels[block]
}

func (f function) edgeName(edge int32) string {
	e := f.graph.Edges[edge]
	return f.name(e.From) + ">" + f.name(e.To)
}

// counts returns exact counts, in which a block has the sum of its edges in.
func (f function) counts(given edges) *attach.Counts {
	c := attach.NewCounts(f.graph)
	c.Unseen = make([]bool, len(c.Blocks))
	for b := range c.Blocks {
		c.Blocks[b] = cfg.Known(0)
	}
	for i, e := range f.graph.Edges {
		c.Edges[i] = cfg.Known(given[f.edgeName(int32(i))])
		if e.To != lift.Outside {
			c.Blocks[e.To].Value += c.Edges[i].Value
		}
	}
	return c
}

func (f function) blocks(labels string) (blocks []int) {
	for label := range strings.FieldsSeq(labels) {
		blocks = append(blocks, int(f.Block(f.graph, label)))
	}
	return blocks
}

func (f function) names(blocks []int) string {
	var names []string
	for _, b := range blocks {
		names = append(names, f.labels[b])
	}
	return strings.Join(names, " ")
}

func (f function) plan(hot, cold string, counts edges) plan.Plan {
	return plan.Plan{Graph: f.graph, Counts: f.counts(counts), Hot: f.blocks(hot), Cold: f.blocks(cold)}
}

func (f function) checkBlocks(t *testing.T, p plan.Plan, hot, cold string) {
	t.Helper()
	if f.names(p.Hot) != hot || f.names(p.Cold) != cold {
		t.Errorf("hot %q and cold %q, want %q and %q", f.names(p.Hot), f.names(p.Cold), hot, cold)
	}
}

func (f function) ordered(t *testing.T, counts *attach.Counts, zeros freq.ZeroCount) plan.Plan {
	t.Helper()
	unordered := []plan.Plan{{Graph: f.graph, Counts: counts}}
	plans, _, err := plan.OrderBlocks(t.Context(), f.Workers, unordered, plan.BlockOptions{ZeroCount: zeros})
	if err != nil {
		t.Fatal(err)
	}
	return plans[0]
}

func throughZero(n uint64) edges {
	return edges{">forks": n, "forks>second": n, "second>zero": n, "zero>done": n}
}

func TestLostIncrementsAreRestoredAndZerosKept(t *testing.T) {
	f := liftedForks(t)
	lossy := throughZero(100)
	lossy[">forks"] = 90
	measured := f.counts(lossy)
	repaired, err := plan.Infer(f.graph, measured, infer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if want := f.counts(throughZero(100)); !reflect.DeepEqual(repaired, want) {
		t.Errorf("the counts are %v, want %v", repaired, want)
	}
	if !reflect.DeepEqual(measured, f.counts(lossy)) {
		t.Error("the given counts have changed")
	}
}

func TestTheBlocksThatRanComeFirstInTheirOrder(t *testing.T) {
	f := liftedForks(t)
	p := f.ordered(t, f.counts(throughZero(100)), freq.Conservative)
	f.checkBlocks(t, p, "forks second zero done", "positive negative")
}

func TestZeroThatIsNotExactNeedsEvidenceToBeCold(t *testing.T) {
	f := liftedForks(t)
	for _, c := range []struct {
		runs      uint64
		zeros     freq.ZeroCount
		hot, cold string
	}{
		{99, freq.Conservative, "forks second zero done negative", "positive"},
		{100, freq.Conservative, "forks second zero done", "positive negative"},
		{99, freq.Optimistic, "forks second zero done", "positive negative"},
	} {
		counts := f.counts(throughZero(c.runs))
		counts.Unseen[f.Block(f.graph, "negative")] = true
		f.checkBlocks(t, f.ordered(t, counts, c.zeros), c.hot, c.cold)
	}
}

func TestOnlyColdBlocksThatLeadToNoHotLoopStayBehind(t *testing.T) {
	program := sample.Assemble(t, `
function loops
	cmp $1000, %edi
	ja idle
loop:
	dec %edi
	js adjust
latch:
	jnz loop
done:
	ret
adjust:
	neg %edi
	jmp loop
idle:
	dec %esi
	jnz idle
leave:
	ret
end loops`)
	f := lifted(t, program, "loops loop latch done adjust idle leave")
	const hot, cold = "loops loop latch done", "adjust idle leave"
	counts := edges{">loops": 1, "loops>loop": 1, "loop>latch": 10, "latch>loop": 9, "latch>done": 1}
	given := []plan.Plan{f.plan(hot, cold, counts)}
	f.checkBlocks(t, plan.Refine(f.Arch, given, plan.ColdRule{Choice: plan.ColdLeave}, false)[0], hot, "adjust")
	f.checkBlocks(t, plan.Refine(f.Arch, given, plan.ColdRule{Choice: plan.ColdCopy}, false)[0], hot, cold)
	f.checkBlocks(t, given[0], hot, cold)

	// Beside a far busier function, the loop is not worth staying in the copy for.
	busy := f.plan(hot, cold, edges{">loops": 1e9})
	f.checkBlocks(t, plan.Refine(f.Arch, append(given, busy), plan.ColdRule{Choice: plan.ColdLeave}, false)[0], hot, "")
}

func TestColdBlockUnderThePatchIsCopied(t *testing.T) {
	program := sample.Assemble(t, `
function early
	jrcxz done
	inc %eax
	inc %eax
	ret
done:
	ret
end early
function caller
	call early
	ret
end caller`)
	g := program.Graph("early", lift.ForLayout)
	if g.Patch != program.Addr("early") {
		t.Fatalf("the patch is at %#x", g.Patch)
	}
	given := plan.Plan{Graph: g, Hot: []int{0, 2}, Cold: []int{1}}
	p := plan.Refine(program.Arch, []plan.Plan{given}, plan.ColdRule{Choice: plan.ColdLeave}, false)[0]
	if !slices.Equal(p.Cold, given.Cold) {
		t.Errorf("the cold blocks that are copied are %v, want %v", p.Cold, given.Cold)
	}
}

func TestOnlyFrequentBlocksArePaddedAndOnlyOnRequest(t *testing.T) {
	f := liftedForks(t)
	counts := throughZero(1e6)
	counts["forks>negative"], counts["negative>done"] = 1, 1
	given := f.plan("forks second zero done negative", "positive", counts)
	for _, isAsked := range []bool{true, false} {
		p := plan.Refine(f.Arch, []plan.Plan{given}, plan.ColdRule{Choice: plan.ColdAuto}, isAsked)[0]
		frequent := map[string]bool{"forks": true, "zero": true, "negative": false, "positive": false}
		for label, isFrequent := range frequent {
			if got := p.PadsBranches(f.Block(f.graph, label)); got != (isFrequent && isAsked) {
				t.Errorf("where padding is asked for: %v, %s is padded: %v", isAsked, label, got)
			}
		}
	}
}

func TestOnlyFrequentFunctionsAreFittedToCacheLines(t *testing.T) {
	f := liftedForks(t)
	const hot, cold = "forks second zero done", "negative positive"
	given := []plan.Plan{f.plan(hot, cold, throughZero(1e9)), f.plan(hot, cold, throughZero(100))}
	refined := plan.Refine(f.Arch, given, plan.ColdRule{Choice: plan.ColdAuto}, false)
	if frequent, rare := refined[0].FitsLines, refined[1].FitsLines; !frequent || rare {
		t.Errorf("the frequent function is fitted: %v, and the rare one: %v", frequent, rare)
	}
}

func TestCountersSitOnEveryEdgeThatIsNoSumOfOthers(t *testing.T) {
	f := liftedForks(t)
	plans, _, err := plan.Counting(t.Context(), f.Program.Program, profile.Program{}, []*lift.Graph{f.graph})
	if err != nil {
		t.Fatal(err)
	}
	var counted []string
	for edge, index := range plans[0].Counters {
		if index == plan.NoCounter {
			continue
		}
		if int(index) != len(counted) {
			t.Errorf("counter %d has the index %d", len(counted), index)
		}
		counted = append(counted, f.edgeName(int32(edge)))
	}
	want := []string{"forks>negative", "second>positive", "second>zero"}
	if !slices.Equal(counted, want) {
		t.Errorf("the counters are on %v, want %v", counted, want)
	}
}

func TestCalleeIsPlacedNextToItsCaller(t *testing.T) {
	program := sample.Assemble(t, `
function caller
	call callee
	ret
end caller
function between
	ret
end between
function callee
	ret
end callee`)
	var plans []plan.Plan
	for _, name := range []string{"caller", "between", "callee"} {
		plans = append(plans, lifted(t, program, name).plan(name, "", edges{">" + name: 100}))
	}
	order, err := plan.OrderFunctions(plans, []int{64, 64, 64}, "")
	if apart := slices.Index(order, 2) - slices.Index(order, 0); err != nil || apart*apart != 1 {
		t.Errorf("the order is %v, %v", order, err)
	}
}
