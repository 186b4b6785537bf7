package digest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
)

// IndirectCall is a call through a pointer, with one of its targets. Share is of the calls that were made at Addr.
type IndirectCall struct {
	Module, Caller string
	Addr           uint64
	Callee         string
	Count          uint64
	Share          float64
}

// frequentCalls looks at counts alone, since a recording does not say which of its calls are indirect.
func frequentCalls(parts []profile.Part) []IndirectCall {
	calls := []IndirectCall{}
	for _, part := range parts {
		if part.Profile != nil {
			calls = append(calls, indirectCalls(part.Profile)...)
		}
	}
	slices.SortStableFunc(calls, func(a, b IndirectCall) int { return cmp.Compare(b.Count, a.Count) })
	return slices.Clone(calls[:min(len(calls), hottest)])
}

func indirectCalls(p *profile.Profile) (calls []IndirectCall) {
	names := make(map[uint64]string, len(p.Functions))
	for i := range p.Functions {
		names[p.Functions[i].Addr] = p.Functions[i].Name
	}
	nameOf := func(addr uint64) string { return cmp.Or(names[addr], fmt.Sprintf("func_%x", addr)) }
	for i := range p.Functions {
		f := &p.Functions[i]
		for block, targets := range f.TargetsByBlock() {
			for _, t := range targets {
				calls = append(calls, IndirectCall{
					Module: p.Name,
					Caller: nameOf(f.Addr),
					Addr:   t.Site,
					Callee: nameOf(t.Addr),
					Count:  t.Count,
					Share:  float64(t.Count) / float64(max(f.Blocks[block].Count.Value, t.Count)),
				})
			}
		}
	}
	return calls
}
