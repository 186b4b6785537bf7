package workload

import (
	"cmp"
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/proctree"
	"github.com/temper-opt/temper/internal/run/record"
)

// settleLimit is the most that a server gets to finish starting after it is ready, and again after its warm-up.
const settleLimit = time.Second

// A server is a command that runs beside its load.
type server struct {
	command string
	job     *launch.Job
	tail    *launch.Tail
}

// ServerEnding says how a server ended.
type ServerEnding struct {
	// Status is success also if the signal that asked it to end did so.
	Status launch.Status
	// ByItself says that it had ended before it was asked to, as when its load shuts it down.
	ByItself bool
	// LastLine is the end of what it printed.
	LastLine string
}

// startServer returns when the server is ready. It returns nil if there is none.
func (r *runner) startServer(ctx context.Context) (*server, error) {
	if r.Serve == "" {
		return nil, nil
	}
	if err := r.checkVacant(ctx); err != nil {
		return nil, err
	}
	run, tail := r.runOptions(true)
	run.Merge = true // many servers log to standard output
	job, err := r.shell.Start(r.Serve, run)
	if err != nil {
		return nil, err
	}
	s := &server{r.Serve, job, tail}
	if err := r.awaitReady(ctx, s); err != nil {
		return nil, err
	}
	if r.Warmup != "" {
		awaitIdle(ctx, job, settleLimit)
	}
	return s, nil
}

// runLoad runs the commands, and gives the turn the server's cost meanwhile.
func (r *runner) runLoad(ctx context.Context, s *server) (*Turn, error) {
	idles := awaitIdle(ctx, s.job, settleLimit)
	listened := listens(s.job)
	if err := s.checkRunning(ctx); err != nil {
		return nil, err
	}
	memoryAtStart := proctree.Memory(processesOf(s.job))
	crashed := watchCrashes(s.job)
	defer crashed()
	r.sampler.reset()
	meter, err := record.StartMeter(s.job.Supervisor(), false)
	if err != nil {
		return nil, fmt.Errorf("cannot time the server: %w", err)
	}
	defer meter.Stop()

	commands, err := r.runCommands(ctx)
	if err != nil {
		return nil, err
	}
	// A server may answer first and work afterwards. One that never idles gives no sign of having finished.
	if idles && !awaitIdle(ctx, s.job, defaultBusyLimit) {
		const format = "the server was still busy %v after its load had ended, and the rest of that work is left out"
		r.warn(fmt.Sprintf(format, defaultBusyLimit))
	}
	cost := meter.Stop()
	census := r.census()
	turn := finish(commands)
	turn.Census = census
	turn.Cost = Cost{
		CPU: cost.User + cost.System, Kernel: cost.System, Wall: turn.Cost.Wall,
		PageFaults: cost.PageFaults, PeakMemory: max(cost.PeakMemory, memoryAtStart),
	}
	if listened && !listens(s.job) { // it is on its way out
		await(ctx, serverPatience, func() bool { return isClosed(s.job.AllEnded()) })
	}
	if err := s.checkSound(ctx, crashed()); err != nil {
		return nil, err
	}
	turn.Server = r.stopServer(ctx, s)
	return turn, context.Cause(ctx)
}

func (r *runner) stopServer(ctx context.Context, s *server) ServerEnding {
	byItself := isClosed(s.job.AllEnded())
	if !r.known.stop(ctx, s.job) {
		r.warn("the server did not end on SIGTERM, and was killed")
		return ServerEnding{Status: launch.Status{Signal: syscall.SIGKILL}, LastLine: s.tail.LastLine()}
	}
	s.job.AwaitOutput()
	return ServerEnding{s.failure(), byItself, s.tail.LastLine()}
}

// failure returns the status of what has failed so far, or success. A daemon's is known once all processes have ended.
func (s *server) failure() launch.Status {
	if !isClosed(s.job.ShellEnded()) {
		return launch.Status{}
	}
	if result, _ := s.job.Result(); result.Status.Failed() {
		return result.Status
	}
	if isClosed(s.job.AllEnded()) {
		return s.job.Total().Background
	}
	return launch.Status{}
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
	if result.LeftSome && !result.Status.Failed() && !isClosed(s.job.AllEnded()) {
		return nil
	}
	s.job.AwaitOutput()
	return &StepError{
		Step: Serving, Command: s.command, Status: cmp.Or(s.failure(), result.Status), LastLine: s.tail.LastLine(),
	}
}

// checkSound fails if the server has failed under its load. It may have been shut down.
func (s *server) checkSound(ctx context.Context, c *crash) error {
	if ctx.Err() != nil || s.failure().Failed() {
		return s.checkRunning(ctx)
	}
	if c != nil {
		return &StepError{
			Step: Serving, Command: s.command, Status: c.status, LastLine: s.tail.LastLine(), Worker: c.process,
		}
	}
	return nil
}
