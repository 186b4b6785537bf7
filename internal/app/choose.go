package app

import (
	"cmp"
	"errors"
	"slices"

	"github.com/temper-opt/temper/internal/run/workload"
)

// The reasons for leaving alone a file that is not among an application's modules.
var (
	errMadeByCommands = errors.New("was written or removed by the commands")
	errNotInImage     = errors.New("is not one of the image's files")
	errNotSelected    = errors.New("is not among the selected modules")
)

// A sighting is a file that a command mapped.
type sighting struct {
	module
	// foreign says that it is no part of the application, as the host's files are of an image.
	foreign bool
	// refusal says why it cannot be replaced, as the rest of a sentence that starts with its path.
	refusal error
	// onlyAt is the folder's path, if it was loaded by that and not from {}.
	onlyAt string
}

func refusedSighting(path string, refusal error) sighting {
	return sighting{module: module{path: path}, refusal: refusal}
}

// A candidate is a module with what is known of its time.
type candidate struct {
	sighting
	// share is of the application's CPU time.
	share float64
	// samples counts those of the first run, and offsets has them by their place in the file.
	samples uint64
	offsets map[uint64]uint64
	// chosen says that stored profiles or the options want it, whatever the training shows.
	chosen bool
	// isForeign says that the first run opened it, and that it is not of this machine's architecture.
	isForeign bool
	// counted is nil unless a counting copy of it was there in the second run.
	counted *counted
}

// candidates is a set of modules, in the order in which they were added.
type candidates []*candidate

// of returns the candidate of a module, or nil.
func (cs candidates) of(m module) *candidate {
	if i := slices.IndexFunc(cs, func(c *candidate) bool { return c.key() == m.key() }); i >= 0 {
		return cs[i]
	}
	return nil
}

// taken returns the candidates that have not been refused so far.
func (cs candidates) taken() candidates {
	return slices.DeleteFunc(slices.Clone(cs), func(c *candidate) bool { return c.refusal != nil })
}

// A run is one turn at the training commands.
type run struct {
	*workload.Turn
	// seen has the modules that were mapped, and total counts the application's samples.
	seen  candidates
	total uint64
	// isEmulated says that the samples have been dropped, since they were of an emulator.
	isEmulated bool
}

// newRun sorts the samples of a turn on a stage by module.
func newRun(a application, s *stage, turn *workload.Turn) *run {
	r := &run{Turn: turn, total: turn.Census.Samples}
	for _, file := range turn.Census.Files {
		seen := a.locate(file, s)
		if seen.foreign {
			r.total -= file.Samples
			continue
		}
		c := r.seen.of(seen.module)
		if c == nil {
			c = &candidate{sighting: seen, offsets: map[uint64]uint64{}}
			r.seen = append(r.seen, c)
		}
		c.samples += file.Samples
		for offset, n := range file.Offsets {
			c.offsets[offset] += n
		}
	}
	for _, c := range r.seen {
		c.share = r.shareOf(c.samples)
	}
	return r
}

func (r *run) shareOf(samples uint64) float64 {
	return r.userShare() * float64(samples) / float64(max(r.total, 1))
}

func (cs candidates) sortByShare() {
	slices.SortStableFunc(cs, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.path, b.path))
	})
}

// chooseModules returns the modules that may be hot: in the first run, if there is one, or in the stored profiles.
func (o *optimizer) chooseModules(first *run, stored *storedProfiles) (hot candidates, _ error) {
	known := o.app.modules()
	if first != nil {
		for _, c := range o.withUnseen(first) {
			known = append(known, c.module)
			if first.mayBeHot(c) {
				hot = append(hot, c)
			}
		}
	}
	wanted := stored.hot()
	if !o.opts.HasProfile() {
		wanted = everyModule(o.app)
	}
	for _, c := range wanted {
		if hot.of(c.module) == nil {
			hot = append(hot, c)
		}
		hot.of(c.module).chosen = true
	}
	if err := checkNotOverlaid(hot.taken()); err != nil {
		return nil, err
	}
	for _, c := range hot.taken() {
		if !o.opts.Modules.allows(c.module) {
			c.refusal = errNotSelected
		}
	}
	hot.sortByShare()
	return hot, o.opts.Modules.checkPatterns(slices.Concat(known, stored.modules()))
}

// withUnseen returns the modules of a run. Without perf events a short process may come and go unseen, so all of a
// folder's modules are then added, for the counts to decide.
func (o *optimizer) withUnseen(r *run) candidates {
	all := slices.Clone(r.seen)
	if kindOf(o.name) != aFolder || !r.Census.Traced || r.total >= someSamples {
		return all
	}
	for _, c := range everyModule(o.app) {
		if all.of(c.module) == nil {
			all = append(all, c)
		}
	}
	return all
}

func everyModule(a application) (all candidates) {
	for _, m := range a.modules() {
		all = append(all, &candidate{sighting: sighting{module: m}})
	}
	return all
}
