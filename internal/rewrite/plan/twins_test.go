package plan_test

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

func TestOnlyProgramsThatMayHaveThreadsGetTwins(t *testing.T) {
	for imported, want := range map[string]bool{
		"puts":                      false,
		"_ITM_registerTMCloneTable": false,
		"git_clone":                 false,
		"clone":                     true,
		"pthread_create":            true,
		"GOMP_parallel":             true,
	} {
		p := sample.Assemble(t, ".weak "+imported+"\nfunction f\nmov "+imported+"@GOTPCREL(%rip), %rax\nret\nend f",
			"-Wl,--no-as-needed,-z,dynamic-undefined-weak", "-lc")
		graphs := []*lift.Graph{p.Graph("f", lift.ForCounting)}
		plans, counters, err := plan.Counting(t.Context(), p.Program, profile.Program{}, graphs)
		if err != nil {
			t.Fatal(err)
		}
		plans, _ = plan.AddTwins(p.Program, plans, counters)
		got := slices.ContainsFunc(plans, func(p plan.Plan) bool { return p.Threads == plan.OtherThreads })
		if got != want {
			t.Errorf("importing %s: has a twin is %v, want %v", imported, got, want)
		}
	}
}
