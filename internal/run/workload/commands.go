package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
)

// A started is one of the Commands, whose shell has ended.
type started struct {
	job    *launch.Job
	tail   *launch.Tail
	began  time.Time
	result launch.Result
}

// runCommands runs the commands, and waits for the work that they leave behind.
func (r *runner) runCommands(ctx context.Context) ([]started, error) {
	var all []started
	var jobs []*launch.Job
	for i := range r.Commands {
		s, err := r.runCommand(ctx, i)
		if err != nil {
			return nil, err
		}
		all, jobs = append(all, s), append(jobs, s.job)
		if r.StopAtFailure && !s.result.Status.Success() {
			s.job.AwaitOutput()
			return all, nil
		}
		if s.result.LeftSome && i < len(r.Commands)-1 {
			giveHeadStart(ctx, s.job)
		}
	}
	err := r.awaitBackground(ctx, jobs)
	if _, isBusy := errors.AsType[*BusyError](err); isBusy && !r.Timed {
		r.warn(err.Error() + ", and was ended")
		return all, nil
	}
	return all, err
}

func (r *runner) runCommand(ctx context.Context, i int) (started, error) {
	if r.Starting != nil {
		r.Starting(i)
	}
	if err := context.Cause(ctx); err != nil {
		return started{}, err
	}
	run, tail := r.runOptions(r.Serve == "")
	run.Client = r.Serve != ""
	run.SizeMemory = r.Timed && r.Serve == ""
	if r.Stdout != nil {
		run.Stdout = r.Stdout(i)
	}
	job, err := r.shell.Start(r.Commands[i], run)
	if err != nil {
		return started{}, err
	}
	began := time.Now()
	select {
	case <-ctx.Done():
		return started{}, context.Cause(ctx)
	case <-job.ShellEnded():
	}
	result, err := job.Result()
	if err != nil {
		return started{}, fmt.Errorf("cannot run %q: %w", r.Commands[i], err)
	}
	if !result.LeftSome {
		<-job.AllEnded()
		job.AwaitOutput()
	}
	return started{job, tail, began, result}, context.Cause(ctx)
}

// finish ends what the commands have left, and adds up what all their processes cost.
func finish(commands []started) *Turn {
	turn := &Turn{}
	var counted time.Time // the wall time is counted up to here; background work may overlap later commands
	for _, s := range commands {
		ending, wall := Ending{Status: s.result.Status}, s.result.Wall
		if isClosed(s.job.AllEnded()) {
			s.job.AwaitOutput()
			ending.Background, wall = s.job.Total().Background, s.job.Total().Wall
		}
		s.job.Mute()
		s.job.End()
		total := s.job.Total()
		if total.Background.Crashed() { // beside a resident, of whose own ending only a crash says anything
			ending.Background = total.Background
		}
		ending.LastLine = s.tail.LastLine()
		turn.Endings = append(turn.Endings, ending)
		turn.Cost.CPU += max(total.CPU, s.result.CPU)
		turn.Cost.Kernel += max(total.Kernel, s.result.Kernel)
		turn.Cost.PageFaults += total.PageFaults
		turn.Cost.PeakMemory = max(turn.Cost.PeakMemory, total.PeakMemory)
		if end := s.began.Add(wall); end.After(counted) {
			turn.Cost.Wall += min(wall, end.Sub(counted))
			counted = end
		}
	}
	return turn
}
