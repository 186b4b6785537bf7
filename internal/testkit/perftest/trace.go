package perftest

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/run/record"
)

// TraceOptions configures [Trace].
type TraceOptions struct {
	// Depth is the number of entries in a branch stack. Zero means 32.
	Depth int
	// Period is the number of taken branches from one sample to the next. Zero means Depth, at which
	// every branch is in exactly one sample.
	Period int
	// Gap lets the program run at full speed for so long after each sample. The result then varies from run to run.
	Gap time.Duration
	// MaxSamples, unless it is zero, is when the program is killed.
	MaxSamples int
}

// Trace starts cmd, steps through its main thread from the entry point, and returns what a processor with
// branch records would have recorded. The command must not exec, and its streams must be files or nil.
func Trace(cmd *exec.Cmd, opts TraceOptions) (*File, error) {
	opts.Depth = cmp.Or(opts.Depth, 32)
	opts.Period = cmp.Or(opts.Period, opts.Depth)
	runtime.LockOSThread() // only the thread that started a tracee may steer it
	defer runtime.UnlockOSThread()
	t, err := startTracee(cmd)
	if err != nil {
		return nil, err
	}
	defer t.end()
	samples, err := t.sample(opts)
	if err != nil {
		return nil, err
	}
	mappings, err := record.Mappings(t.pid)
	if err != nil {
		return nil, err
	}
	f := New(Cycles(unix.PERF_SAMPLE_PERIOD | unix.PERF_SAMPLE_BRANCH_STACK))
	f.Exec(1, uint32(t.pid), filepath.Base(cmd.Path))
	for _, m := range mappings {
		f.BuildIDs[m.Path], m.BuildID = m.BuildID, nil // where perf record has them by default
		f.Map(2, m)
	}
	for i, s := range samples {
		s.PID, s.Time = uint32(t.pid), uint64(i+1)*1000
		f.Sample(s)
	}
	f.Round()
	return f, nil
}

func (t *tracee) sample(opts TraceOptions) ([]Sample, error) {
	var samples []Sample
	var stack []Branch
	take := func() { samples = append(samples, Sample{IP: t.pc, Branches: slices.Clone(stack)}) }
	sinceSample := 0
	for !t.exiting && (opts.MaxSamples == 0 || len(samples) < opts.MaxSamples) {
		from := t.pc
		inst, err := t.step()
		switch next := from + uint64(inst.Len); {
		case err != nil:
			return nil, err
		case t.exiting:
		case t.signalled || inst.Flow == isa.System && t.pc != next:
			stack, sinceSample = nil, 0 // a signal handler starts or ends, which no branch explains
		case isTaken(inst.Flow, t.pc != next):
			stack = slices.Insert(stack[:min(len(stack), opts.Depth-1)], 0, Branch{from, t.pc})
			sinceSample++
		}
		if sinceSample < opts.Period {
			continue
		}
		take()
		sinceSample = 0
		if opts.Gap > 0 {
			stack = nil
			if err := t.runFor(opts.Gap); err != nil {
				return nil, err
			}
		}
	}
	stack = stack[:min(len(stack), sinceSample)]
	if len(stack) > 0 {
		take()
	}
	return samples, nil
}

func isTaken(flow isa.Flow, wentElsewhere bool) bool {
	switch flow {
	case isa.Next, isa.System, isa.Trap:
		return false
	case isa.Branch, isa.FixedBranch:
		return wentElsewhere
	}
	return true
}
