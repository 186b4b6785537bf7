package plan_test

import (
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// describe writes an area's pieces as "LABEL", "(EDGE)" for a stub and "LABEL'" for a repeat.
// A piece's conditional branch follows as "?TO", and its jump as "!TO".
func (f function) describe(s *plan.Schedule, area plan.Area) string {
	var words []string
	for _, p := range s.Pieces[area] {
		var word string
		switch {
		case s.IsStub(p.Label):
			word = "(" + f.edgeName(p.Onward) + ")"
		case p.IsRepeat:
			word = f.labels[p.Label] + "'"
		default:
			word = f.labels[p.Label]
		}
		if p.Branch != plan.NoEdge {
			word += "?" + f.name(f.graph.Edges[p.Branch].To)
		}
		if p.NeedsJump {
			word += "!" + f.name(f.graph.Edges[p.Onward].To)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func (f function) schedule(t *testing.T, p plan.Plan, hot, cold string) *plan.Schedule {
	t.Helper()
	s := plan.NewScheduler(f.Program.Program).Next(&p)
	for area, want := range []string{hot, cold} {
		if got := f.describe(s, plan.Area(area)); got != want {
			t.Errorf("area %d is %q, want %q", area, got, want)
		}
	}
	return s
}

func TestBranchesAreTurnedToFallIntoTheNextBlock(t *testing.T) {
	f := liftedForks(t)
	p := f.plan("forks second zero done", "positive negative", throughZero(100))
	s := f.schedule(t, p, "forks?negative second?positive zero done", "positive!done negative!done")
	if s.TakenBranches != 0 {
		t.Errorf("%d branches are taken", s.TakenBranches)
	}
}

func TestFrequentJumpIsReplacedByItsTail(t *testing.T) {
	f := liftedForks(t)
	counts := throughZero(60)
	counts[">forks"] = 100
	counts["forks>negative"], counts["negative>done"] = 40, 40
	p := f.plan("forks second zero done negative", "positive", counts)
	const start = "forks?negative second?positive zero done "
	for _, c := range []struct {
		byteWorth float64
		hot       string
		taken     uint64
	}{
		{0, start + "negative!done", 80},
		{1, start + "negative done'", 40},
		{20, start + "negative!done", 80}, // three bytes must then save sixty jumps
	} {
		p.ByteWorth = c.byteWorth
		if s := f.schedule(t, p, c.hot, "positive!done"); s.TakenBranches != c.taken {
			t.Errorf("if a byte is worth %v, %d branches are taken, want %d", c.byteWorth, s.TakenBranches, c.taken)
		}
	}
}

func TestStubsStandWhereTheyCostNoJump(t *testing.T) {
	f := lifted(t, sample.Assemble(t, `
function count
	xor %eax, %eax
loop:
	dec %edi
	jnz loop
done:
	ret
end count`), "count loop done")
	plans, _, err := plan.Counting(t.Context(), f.Program.Program, profile.Program{}, []*lift.Graph{f.graph})
	if err != nil {
		t.Fatal(err)
	}
	f.schedule(t, plans[0], "(>count) count loop?done (loop>loop)!loop (loop>done) done", "")
}
