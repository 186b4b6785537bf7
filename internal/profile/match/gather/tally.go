package gather

import (
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/stale"
)

// A tally divides the weight of some parts by how it was placed in the program.
type tally struct {
	// samples and branches are the recordings' totals, which are never scaled.
	samples, branches uint64
	// all includes the weight that fell in other modules.
	all, exact, inferred, unmatched float64
	// stale says that some of the weight is from another build.
	stale bool
}

func (t *tally) inProgram() float64 { return t.exact + t.inferred + t.unmatched }

func (t *tally) add(other tally) {
	t.samples = profile.Plus(t.samples, other.samples)
	t.branches = profile.Plus(t.branches, other.branches)
	t.all += other.all
	t.exact += other.exact
	t.inferred += other.inferred
	t.unmatched += other.unmatched
	t.stale = t.stale || other.stale
}

// addStale adds some weight of another build, divided in the given proportions.
func (t *tally) addStale(weight float64, shares stale.Shares) {
	if total := shares.Total(); total > 0 {
		t.add(tally{
			exact:     weight * shares.Exact / total,
			inferred:  weight * shares.Inferred / total,
			unmatched: weight * shares.Unmatched / total,
			stale:     true,
		})
	}
}

// times returns the tally with its weights scaled.
func (t *tally) times(factor float64) tally {
	scaled := *t
	scaled.all *= factor
	scaled.exact *= factor
	scaled.inferred *= factor
	scaled.unmatched *= factor
	return scaled
}
