package main

import (
	"fmt"
	"slices"
	"strings"
)

const heading = "| Pair | Builds | Tool | Taken, millions | Fresh | Stale | Kept | Kept with entry jumps " +
	`| Exact | Inferred | Unmatched | Time, stale/fresh |
|---|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|
`

const legend = `
Fresh and Stale are shares of the original's taken branches. Kept is (original - stale) / (original - fresh).
Entry jumps lead from a function's old address to its copy, when it is called through a pointer.
`

func report(rows []row) string {
	var table strings.Builder
	for _, r := range rows {
		table.WriteString("| " + strings.Join(r.cells(), " | ") + " |\n")
	}
	return heading + table.String() + legend
}

func (r row) cells() []string {
	builds := "symbols"
	if r.form == stripped {
		builds = "stripped"
	}
	cells := []string{r.pair, builds, r.tool, fmt.Sprintf("%.1f", r.original/1e6), share(r.fresh.Taken / r.original)}
	if r.refused {
		return append(cells, "refused", "", "", "", "", "", "")
	}
	cells = append(cells, share(r.stale.Taken/r.original), r.kept(r.fresh.Taken, r.stale.Taken),
		r.kept(r.fresh.Taken+r.fresh.EntryJumps, r.stale.Taken+r.stale.EntryJumps))
	if m := r.stale.match; m != nil {
		cells = append(cells, share(m.Exact), share(m.Inferred), share(m.Unmatched))
	} else {
		cells = append(cells, "", "", "")
	}
	if len(r.fresh.walls) == 0 {
		return append(cells, "")
	}
	return append(cells, fmt.Sprintf("%.2f", r.timeRatio()))
}

// timeRatio is the median over the rounds.
func (r row) timeRatio() float64 {
	var ratios []float64
	for round, fresh := range r.fresh.walls {
		ratios = append(ratios, r.stale.walls[round].Seconds()/fresh.Seconds())
	}
	slices.Sort(ratios)
	return (ratios[(len(ratios)-1)/2] + ratios[len(ratios)/2]) / 2
}

func (r row) kept(fresh, stale float64) string {
	if fresh >= r.original {
		return "no gain"
	}
	return share((r.original - stale) / (r.original - fresh))
}

func share(value float64) string {
	return fmt.Sprintf("%.3f", value)
}
