package pipeline

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
	// InUncountedCode is all that can be said where the kernel gives no samples.
	InUncountedCode = "libraries or other code that was not counted"
)

// UserShare returns the share of a turn's CPU time that was spent in user space. The kernel divides the time by the
// ticks of its clock, so a turn of a few ticks is taken to be all in user space.
func UserShare(turn *workload.Turn) float64 {
	if turn.Cost.CPU < 50*time.Millisecond {
		return 1
	}
	return 1 - turn.KernelShare()
}

// elsewhereInTurn names where the time of a training went, if most of it was not in its own module, which executed that
// many instructions. A training that is over at once shows only what it takes to start a process, so it gets nothing.
func elsewhereInTurn(
	turn *workload.Turn, own record.CensusFile, others []record.CensusFile, executed float64,
) []Elsewhere {
	const shortest, fewestSamples = 20 * time.Millisecond, 10
	if turn.Cost.CPU < shortest {
		return nil
	}
	user := UserShare(turn)
	places := []Elsewhere{{InKernel, 1 - user}}
	if turn.Census.Samples < fewestSamples {
		const slowestInstruction = 20 // in nanoseconds, as an average
		atMost := min(user, executed*slowestInstruction/float64(turn.Cost.CPU))
		return largestElsewhere(atMost, append(places, Elsewhere{InUncountedCode, user - atMost}))
	}
	shareOf := func(samples uint64) float64 { return user * float64(samples) / float64(turn.Census.Samples) }
	places = append(places, Elsewhere{InJITCode, shareOf(turn.Census.Anonymous)})
	for _, file := range others {
		places = append(places, Elsewhere{file.Path, shareOf(file.Samples)})
	}
	return largestElsewhere(shareOf(own.Samples), places)
}

// elsewhereInRecordings is the same for stored recordings, of which the module at path has the given share.
func elsewhereInRecordings(outlines []outline, path string, own float64) []Elsewhere {
	samples, total := map[string]uint64{}, uint64(0)
	for _, o := range outlines {
		total += o.samples
		for recorded, n := range o.samplesIn {
			samples[placeOf(recorded)] += n
		}
	}
	var places []Elsewhere
	for where, n := range samples {
		places = append(places, Elsewhere{where, float64(n) / float64(max(total, 1))})
	}
	// The module may have been recorded under any name. If none is like its own, its share gives it away.
	const rounding = 0.01
	isOwn := func(e Elsewhere) bool {
		return filepath.Base(e.Where) == filepath.Base(path) && e.Share <= own+rounding
	}
	if !slices.ContainsFunc(places, isOwn) {
		isOwn = func(e Elsewhere) bool { return math.Abs(e.Share-own) <= rounding }
	}
	places = slices.DeleteFunc(places, func(e Elsewhere) bool { return isOwn(e) || e.Where == "" })
	return largestElsewhere(own, places)
}

func placeOf(recorded string) string {
	switch {
	case profile.IsAnonymous(recorded):
		return InJITCode
	case strings.HasPrefix(recorded, "[kernel"):
		return InKernel
	}
	return recorded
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
