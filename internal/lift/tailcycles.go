package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/isa"
)

// A tailCall is a jump from one function to another.
type tailCall struct {
	site     uint64
	from, to int
}

// TailCycles returns the tail calls by which a function may come back to itself through others. Each is mapped to how
// many there are among the functions that so reach each other.
func (p *Program) TailCycles() map[uint64]int {
	calls := p.tailCalls()
	component := components(len(p.Functions), calls)
	calls = slices.DeleteFunc(calls, func(c tailCall) bool { return component[c.from] != component[c.to] })
	within := map[int]int{}
	for _, c := range calls {
		within[component[c.from]]++
	}
	cycles := make(map[uint64]int, len(calls))
	for _, c := range calls {
		cycles[c.site] = within[component[c.from]]
	}
	return cycles
}

func (p *Program) tailCalls() (calls []tailCall) {
	for i := range p.parts {
		from := p.parts[i].function
		for _, t := range p.parts[i].transfers {
			if t.flow == isa.Call || !t.flow.Direct() {
				continue
			}
			callee, _ := p.Callee(uint64(t.site))
			if to := p.findPart(callee); to >= 0 && p.parts[to].function != from {
				calls = append(calls, tailCall{uint64(t.site), int(from), int(p.parts[to].function)})
			}
		}
	}
	return calls
}

// components numbers the strongly connected components, from 1, by Kosaraju's method.
func components(functions int, calls []tailCall) []int {
	leaving := groups.By(functions, len(calls), func(i int) int { return calls[i].from })
	entering := groups.By(functions, len(calls), func(i int) int { return calls[i].to })
	order := leaving.PostOrder(func(int) bool { return true }, func(i int32) int { return calls[i].to })
	component := make([]int, functions)
	for number, root := range slices.Backward(order) {
		for waiting := []int{int(root)}; len(waiting) > 0; waiting = waiting[1:] {
			if f := waiting[0]; component[f] == 0 {
				component[f] = number + 1
				for _, i := range entering.Of(f) {
					waiting = append(waiting, calls[i].from)
				}
			}
		}
	}
	return component
}
