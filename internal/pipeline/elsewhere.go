package pipeline

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/run/record"
	"github.com/temper-opt/temper/internal/run/workload"
)

// Elsewhere is CPU time that rewriting a module cannot save, since it is spent outside it.
type Elsewhere struct {
	// Where is a module's path, or one of the constants.
	Where string
	Share float64
}

// The places that are no module.
const (
	InKernel  = "the kernel"
	InJITCode = "code that a JIT wrote"
)

// elsewhereInTurn names where the time of a training went, if most of it was not in its own module.
func elsewhereInTurn(turn *workload.Turn, own record.CensusFile, others []record.CensusFile) []Elsewhere {
	const fewestSamples = 10
	if turn.Census.Samples < fewestSamples {
		return nil
	}
	places := []Elsewhere{{InKernel, turn.KernelShare()}, {InJITCode, turn.Share(turn.Census.Anonymous)}}
	for _, file := range others {
		places = append(places, Elsewhere{file.Path, turn.Share(file.Samples)})
	}
	return largestElsewhere(turn.Share(own.Samples), places)
}

// elsewhereInRecordings is the same for stored recordings, of which the module has the given share.
func elsewhereInRecordings(outlines []outline, m *Module, own float64) []Elsewhere {
	samples, total := map[string]uint64{}, uint64(0)
	for _, o := range outlines {
		total += o.samples
		for path, n := range o.samplesIn {
			if profile.IsAnonymous(path) {
				path = InJITCode
			}
			samples[path] += n
		}
	}
	// The module may have been recorded under any name, but its own entry cannot exceed its share.
	const rounding = 0.01
	var places []Elsewhere
	for path, n := range samples {
		share := float64(n) / float64(max(total, 1))
		if share > own+rounding && path != "" && path != m.Path {
			places = append(places, Elsewhere{path, share})
		}
	}
	return largestElsewhere(own, places)
}

// largestElsewhere returns nothing if the module's own share is the greater part.
func largestElsewhere(own float64, places []Elsewhere) []Elsewhere {
	const most, leastShare = 4, 0.05
	if own >= 0.5 {
		return nil
	}
	places = slices.DeleteFunc(places, func(e Elsewhere) bool { return e.Share < leastShare })
	slices.SortFunc(places, func(a, b Elsewhere) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Where, b.Where))
	})
	return places[:min(len(places), most)]
}
