package workload

import "github.com/temper-opt/temper/internal/run/record"

// A sampler takes one census of several commands.
type sampler struct{ watches []*record.Watch }

// watch adds the processes below a supervisor. If the kernel shows nothing of them, the census lacks them.
func (s *sampler) watch(supervisor int) {
	if w, err := record.StartWatchBelow(supervisor); err == nil {
		s.watches = append(s.watches, w)
	}
}

func (s *sampler) reset() {
	for _, w := range s.watches {
		w.Reset()
	}
}

// stop may be called again, and then returns an empty census.
func (s *sampler) stop() *record.Census {
	census := &record.Census{}
	for _, w := range s.watches {
		census.Add(w.Stop())
	}
	s.watches = nil
	return census
}

// KernelShare returns the share of the turn's CPU time that was spent in the kernel.
func (t *Turn) KernelShare() float64 { return float64(t.Cost.Kernel) / float64(max(t.Cost.CPU, 1)) }

// Share returns the share of the turn's CPU time that some of its census's samples stand for.
func (t *Turn) Share(samples uint64) float64 {
	return (1 - t.KernelShare()) * float64(samples) / float64(max(t.Census.Samples, 1))
}
