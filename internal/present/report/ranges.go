package report

import "github.com/temper-opt/temper/internal/lift"

// addressRange holds a start and an end.
type addressRange [2]uint64

// findRanges gives each function the addresses of its code, in the original and then in its copy.
func (w *written) findRanges(functions []*function) {
	byLifted := map[*lift.Function]*function{}
	for _, f := range functions {
		if f.lifted == nil {
			f.ranges = []addressRange{{f.addr, f.addr + max(f.symbolSize, 1)}}
		} else {
			byLifted[f.lifted] = f
		}
	}
	for r := range w.program.CodeRanges() {
		if f := byLifted[r.Function]; f != nil {
			f.ranges = append(f.ranges, addressRange{r.Start, r.End})
		}
	}
	for _, f := range functions {
		for _, p := range f.pieces {
			start, end := w.origins.Spans[p.first].New, w.origins.Spans[p.end].New
			f.ranges = append(f.ranges, addressRange{uint64(start), uint64(end)})
		}
	}
}

// uncountedRanges returns the code that may have run although the heat maps have nothing for it. Counters are only in
// functions that can be copied. Samples fall anywhere, but of other functions the profile keeps only their totals.
func uncountedRanges(program *lift.Program, functions []*function, b basis) (ranges []addressRange) {
	for _, f := range functions {
		if f.skip != "" && f.inferred == nil && (b != sampled || f.executed > 0) {
			ranges = append(ranges, f.ranges...)
		}
	}
	if b == sampled {
		return ranges
	}
	for r := range program.CodeRanges() {
		if r.Function.Skip != lift.Eligible {
			ranges = append(ranges, addressRange{r.Start, r.End})
		}
	}
	for _, s := range findUnframed(program) {
		ranges = append(ranges, addressRange{s.Value, s.Value + s.Size})
	}
	return ranges
}
