package pipeline

import (
	"context"
	"iter"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// StoredProfile is a profile that was read from a file or a URL.
type StoredProfile struct {
	*profile.File
	Source load.Source
}

// StoredProfiles yields profiles in the order in which they were named. It can be used once.
type StoredProfiles = iter.Seq2[StoredProfile, error]

// startReading reads the first profile while the program is surveyed, and each of the others while the last is added.
// The reader takes no worker from the budget, since it may wait long for a pipe or a server. But where there is only
// one worker, nothing is to run beside it, so each profile is read when its turn comes.
func startReading(ctx context.Context, workers *parallel.Budget, paths []string) (_ StoredProfiles, stop func()) {
	ctx, stop = context.WithCancel(ctx)
	inTurn := func(yield func(StoredProfile, error) bool) {
		for _, source := range load.Sources(paths) {
			file, err := load.File(ctx, source)
			if !yield(StoredProfile{file, source}, err) {
				return
			}
		}
	}
	if workers.Size() == 1 {
		return inTurn, stop
	}
	return readAhead(ctx, inTurn), stop
}

// readAhead starts on the profiles at once, and stays one ahead of its caller until ctx ends.
func readAhead(ctx context.Context, profiles StoredProfiles) StoredProfiles {
	type outcome struct {
		stored StoredProfile
		err    error
	}
	outcomes := make(chan outcome)
	go func() {
		defer close(outcomes)
		for stored, err := range profiles {
			select {
			case outcomes <- outcome{stored, err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return func(yield func(StoredProfile, error) bool) {
		for next := range outcomes {
			if !yield(next.stored, next.err) {
				return
			}
		}
		if ctx.Err() != nil { // some may be missing
			yield(StoredProfile{}, context.Cause(ctx))
		}
	}
}

// outline is what is remembered of a stored profile once it has been added to a sum.
type outline struct {
	source  load.Source
	weights []float64 // by part
	// onlySamples and onlyBranches say that all its parts are recordings of that kind.
	onlySamples, onlyBranches bool
	// recorded has the paths of the files that its recordings were taken on.
	recorded []string
	// samples counts all those of its recordings, and samplesIn those in each of the files.
	samples   uint64
	samplesIn map[string]uint64
}

func (s StoredProfile) outline() outline {
	o := outline{source: s.Source, onlySamples: true, onlyBranches: true, samplesIn: map[string]uint64{}}
	for _, part := range s.Parts {
		isRecording := part.Recording != nil
		o.weights = append(o.weights, part.Weight)
		o.onlySamples = o.onlySamples && isRecording && part.Kind() == profile.SamplesKind
		o.onlyBranches = o.onlyBranches && isRecording && part.Kind() == profile.BranchesKind
		if !isRecording {
			continue
		}
		o.samples = profile.Plus(o.samples, part.Recording.Samples)
		for _, m := range part.Recording.Modules {
			o.recorded = append(o.recorded, m.Path)
			o.samplesIn[m.Path] = profile.Plus(o.samplesIn[m.Path], locate.Total(m.Samples))
		}
	}
	return o
}
