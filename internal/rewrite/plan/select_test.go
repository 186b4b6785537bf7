package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// detour is a function that jumps over a block that never runs. Its last block has a given number of bytes.
func detour(name string, hotBytes, coldBytes int) string {
	const source = `
function %[1]s
	test %%rdi, %%rdi
	jnz %[1]s_on
%[1]s_rare:
	.fill %[3]d, 1, 0xf8
%[1]s_on:
	.fill %[2]d, 1, 0xf8
	ret
end %[1]s`
	return fmt.Sprintf(source, name, hotBytes, coldBytes)
}

// ranFunctions is what [plan.Select] is given.
type ranFunctions struct {
	*sample.Program
	graphs []*lift.Graph
	counts []*attach.Counts
}

func (r *ranFunctions) add(f function, given edges) {
	r.graphs = append(r.graphs, f.graph)
	r.counts = append(r.counts, f.counts(given))
}

func (r *ranFunctions) addDetour(t *testing.T, name string, calls uint64) {
	t.Helper()
	f := lifted(t, r.Program, fmt.Sprintf("%[1]s %[1]s_rare %[1]s_on", name))
	r.add(f, edges{">" + name: calls, name + ">" + name + "_on": calls})
}

// want names the selected functions, each with a "-" after it if its cold blocks are too large.
func (r *ranFunctions) want(t *testing.T, opts plan.SelectOptions, want string) {
	t.Helper()
	s, err := plan.Select(t.Context(), r.Program.Program, r.graphs, r.counts, opts)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, g := range s.Graphs {
		name := r.Name(g.Function)
		if s.Cold.TooLarge[g.Function] {
			name += "-"
		}
		names = append(names, name)
	}
	if got := strings.Join(names, " "); got != want || len(s.LeftOut) != len(r.graphs)-len(names) {
		t.Errorf("%+v selects %q and leaves out %d, want %q", opts, got, len(s.LeftOut), want)
	}
}

func TestBudgetGoesToWhatSavesMostForEachByte(t *testing.T) {
	source := detour("large", 20000, 100) + detour("tiny", 10, 100) + detour("rare", 10, 100)
	r := ranFunctions{Program: sample.Assemble(t, source)}
	r.addDetour(t, "large", 2000)
	r.addDetour(t, "tiny", 1000)
	r.addDetour(t, "rare", 1)
	r.want(t, plan.SelectOptions{}, "large tiny rare")
	r.want(t, plan.SelectOptions{Budget: 1}, "tiny-")
	r.want(t, plan.SelectOptions{Budget: 1000}, "tiny rare")
	r.want(t, plan.SelectOptions{Budget: 1, Every: true}, "large- tiny- rare-")
}

func TestBytesBeyondTheFreeOnesMustPay(t *testing.T) {
	const many = 1200 << 10
	source := detour("hot", 10, 100) + detour("bulky", many, 100) + detour("sparse", 10, many)
	r := ranFunctions{Program: sample.Assemble(t, source)}
	r.addDetour(t, "hot", 1e9)
	r.addDetour(t, "bulky", 1)
	r.addDetour(t, "sparse", 1000)
	r.want(t, plan.SelectOptions{}, "hot sparse-")
	r.want(t, plan.SelectOptions{Budget: 1 << 40}, "hot bulky sparse")

	r.counts[2].Basis = profile.Estimated
	r.want(t, plan.SelectOptions{}, "hot sparse-")

	// Where too few samples leave it open which blocks ran, a function is copied whole or not at all.
	r.counts[2].Basis = profile.Guessed
	r.want(t, plan.SelectOptions{}, "hot")
}

func TestCopyThatOnlyAddsAJumpIsLeftOut(t *testing.T) {
	r := ranFunctions{Program: sample.Assemble(t, detour("hot", 10, 100)+`
function straight
	lea straight(%rip), %rax
	.fill 100, 1, 0xf8
	ret
end straight`)}
	r.addDetour(t, "hot", 1e6)
	straight := lifted(t, r.Program, "straight")
	r.add(straight, edges{">straight": 1e6})
	r.want(t, plan.SelectOptions{}, "hot")

	// A call that can be promoted takes no jump.
	site := r.Addr("hot_on")
	r.counts[0].Targets = []profile.Target{{Site: site, Addr: r.Addr("straight"), Count: 1e6}}
	r.want(t, plan.SelectOptions{}, "hot straight")
}
