package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/record"
)

// stopGrace is how long a server gets to obey SIGTERM. A database first writes what it has cached.
const stopGrace = 30 * time.Second

// A server is a command that runs beside its load.
type server struct {
	command string
	job     *launch.Job
	tail    *launch.Tail
}

// startServer returns when the server is ready. It returns nil if there is none.
func (r *runner) startServer(ctx context.Context) (*server, error) {
	if r.Serve == "" {
		return nil, nil
	}
	isReady := r.probe()
	if err := r.checkVacant(ctx, isReady); err != nil {
		return nil, err
	}
	run, tail := r.runOptions(true)
	job, err := r.shell.Start(r.Serve, run)
	if err != nil {
		return nil, err
	}
	s := &server{r.Serve, job, tail}
	return s, r.awaitReady(ctx, s, isReady)
}

// runLoad runs the commands, and gives the turn the server's cost meanwhile.
func (r *runner) runLoad(ctx context.Context, s *server) (*Turn, error) {
	meter, err := record.StartMeter(s.job.Supervisor(), false)
	if err != nil {
		return nil, fmt.Errorf("cannot time the server: %w", err)
	}
	turn, err := r.runCommands(ctx)
	cost := meter.Stop()
	if err != nil {
		return nil, err
	}
	if err := s.checkRunning(ctx); err != nil {
		return nil, err
	}
	turn.Cost.CPU = cost.User + cost.System
	turn.Cost.Kernel = cost.System
	if !s.job.Stop(ctx, stopGrace) {
		const format = "the server was killed, since it still ran %v after SIGTERM"
		turn.Warnings = append(turn.Warnings, fmt.Sprintf(format, stopGrace))
	}
	return turn, context.Cause(ctx)
}

// checkRunning fails if the server has ended. Its shell may have ended well, as that of a daemon does. It takes nil.
func (s *server) checkRunning(ctx context.Context) error {
	if s == nil || ctx.Err() != nil || !isClosed(s.job.ShellEnded()) {
		return context.Cause(ctx)
	}
	result, err := s.job.Result()
	if err != nil {
		return fmt.Errorf("cannot run %q: %w", s.command, err)
	}
	if result.Status.Success() && !isClosed(s.job.AllEnded()) {
		return nil
	}
	s.job.Stop(ctx, time.Second)
	return &StepError{Serving, s.command, result.Status, s.tail.LastLine()}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
