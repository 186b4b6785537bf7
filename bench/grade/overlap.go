package grade

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
)

// Overlap returns the share of edge weight on which a profile agrees with the truth, averaged over the functions
// by their true weight. A function that the profile lacks agrees on nothing.
func (truth *Truth) Overlap(records map[uint64][]*profile.Function) float64 {
	var agreed, all float64
	for _, f := range truth.functions {
		inner := func(c *attach.Counts) (counts []float64, total float64) {
			for i, e := range f.Edges {
				if e.From != lift.Outside && e.To != lift.Outside {
					count := float64(c.Edges[i].Value)
					counts = append(counts, count)
					total += count
				}
			}
			return counts, total
		}
		exact, weight := inner(f.counts)
		all += weight
		if counts := attach.SameBuild(f.Graph, records[f.Function.Addr]); counts != nil {
			inferred, total := inner(counts)
			for i := range exact {
				agreed += min(exact[i], inferred[i]*weight/max(total, 1))
			}
		}
	}
	return agreed / all
}
