package plan

import (
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/rewrite/hook"
)

// Threads that add to the same counters contend for their cache lines. So a counting copy has each function twice.
// The main thread runs the first, whose counters are single instructions. Other threads run its twin, which counts in
// a bank of the thread's own and seldom adds to the file.
//
// Each calls its own kind. Control that comes from anywhere else passes a selector, which chooses by the stack pointer.

// Threads says which threads a copy is for.
type Threads uint8

// The choices.
const (
	AllThreads   Threads = iota
	MainThread           // it starts with a selector
	OtherThreads         // it is a twin
)

// mostTwinCounters keeps the twins and their banks to about 350 MB of a program's addresses, and the memory for
// writing and checking them to about 2 GB.
const mostTwinCounters = 2 << 20

// AddTwins returns counting plans with their twins after them, and the banks that those need, if threads may run them.
func AddTwins(program *lift.Program, plans []Plan, layout *counts.Layout) ([]Plan, hook.Banks) {
	counters := int(layout.SummableSize() / counts.CounterSize)
	if !mayHaveThreads(program) || counters > mostTwinCounters || !twinsReach(program, plans) {
		return plans, hook.Banks{}
	}
	sites := 0
	for i := range plans {
		sites += len(plans[i].SampledSites)
	}
	banks := hook.NewBanks(layout, sites, program.Go != nil || program.Arch.HasPages)
	all := slices.Grow(slices.Clone(plans), len(plans))
	for i, twin := range plans {
		if !mayHaveTwin(program, twin.Graph) {
			continue
		}
		all[i].Threads, all[i].Banks = MainThread, banks
		twin.Threads, twin.Banks, twin.KeepsEntry = OtherThreads, banks, true
		all = append(all, twin)
	}
	return all, banks
}

// mayHaveTwin refuses a function that must stay in one piece, or has probes, of which a tracer knows one copy each.
// It also refuses one that takes the flags from its caller, since a selector changes them.
func mayHaveTwin(program *lift.Program, g *lift.Graph) bool {
	return !g.Function.Unsplittable && !program.HasProbes(g.Function) && !g.Edges[0].FlagsLive
}

// mayHaveThreads is false for a dynamically linked program that imports nothing that has to do with threads.
func mayHaveThreads(program *lift.Program) bool {
	img := program.Image
	isImport := func(s elfimage.Symbol) bool { return s.Name != "" && !s.Defined() }
	if program.Go != nil || img.IsLibrary() || !slices.ContainsFunc(img.DynSymbols, isImport) {
		return true
	}
	return slices.ContainsFunc(img.DynSymbols, func(s elfimage.Symbol) bool {
		return isImport(s) && hasToDoWithThreads(s.Name)
	})
}

func hasToDoWithThreads(name string) bool {
	// Only whole, since nearly every program imports _ITM_registerTMCloneTable.
	if name == "clone" || name == "__clone" {
		return true
	}
	name = strings.ToLower(name)
	signs := []string{"thread", "thrd_", "gomp_", "kmpc_", "tbb"}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(name, sign) })
}
