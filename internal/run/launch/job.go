package launch

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/temper-opt/temper/internal/run/namespace"
)

// pipeGrace is how long output is still read after the shell has ended. A background child may hold the
// pipe open for ever.
const pipeGrace = time.Second

// A Job is the caller's side of a command that a supervisor runs.
type Job struct {
	supervisor *exec.Cmd
	lifeline   *gob.Encoder
	answer     *os.File
	ours       []*os.File // the ends of pipes that stay open until the end
	theirs     []*os.File // those that only the supervisor needs

	outcome    outcome       // set before shellEnded is closed
	total      Total         // set before allEnded is closed
	shellEnded chan struct{} // closed when the shell has ended, or did not start
	allEnded   chan struct{} // closed when the supervisor has no descendant left, or has ended

	ending  sync.Once
	copying sync.WaitGroup
	mutex   sync.Mutex
	muted   bool // the caller's writers may no longer be used
}

func startJob(o order, opts RunOptions) (_ *Job, err error) {
	j := &Job{shellEnded: make(chan struct{}), allEnded: make(chan struct{})}
	j.supervisor = &exec.Cmd{
		Path: ownProgram(), Args: []string{supervisorName}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if len(o.Binds) > 0 {
		namespace.Request(j.supervisor.SysProcAttr)
	}
	defer func() {
		closeAll(j.theirs)
		if err != nil {
			closeAll(j.ours)
		}
	}()
	if err := j.connect(opts); err != nil {
		return nil, err
	}
	start := (*exec.Cmd).Start
	if opts.Pin {
		start = startPinned
	}
	if err := start(j.supervisor); err != nil {
		return nil, err
	}
	closeAll(j.theirs)
	if opts.Supervised != nil {
		opts.Supervised(j.Supervisor())
	}
	_ = j.lifeline.Encode(o) // a supervisor that does not read it gives no answer either
	go j.listen()
	return j, nil
}

func (j *Job) listen() {
	answers := gob.NewDecoder(j.answer)
	if err := answers.Decode(&j.outcome); err != nil {
		j.outcome.Failure = "its parent process was killed"
	}
	close(j.shellEnded)
	_ = answers.Decode(&j.total) // there is none if the supervisor was killed, or had to give up
	close(j.allEnded)
}

// Supervisor returns the process that all the job's own stay below, daemons too.
func (j *Job) Supervisor() int { return j.supervisor.Process.Pid }

// ShellEnded is closed when the command's shell has ended. What it started may still run.
func (j *Job) ShellEnded() <-chan struct{} { return j.shellEnded }

// AllEnded is closed when the job has no process left.
func (j *Job) AllEnded() <-chan struct{} { return j.allEnded }

// Result waits for the shell to end. Its error says why that did not start.
func (j *Job) Result() (Result, error) {
	<-j.shellEnded
	if j.outcome.Failure != "" {
		return Result{}, errors.New(j.outcome.Failure)
	}
	return j.outcome.Result, nil
}

// Total waits for all the job's processes to end. It is zero if one of them could not be ended.
func (j *Job) Total() Total {
	<-j.allEnded
	return j.total
}

// ownProgram prefers the name that still holds after the file was replaced or deleted.
func ownProgram() string {
	if _, err := os.Stat(namespace.Self); err == nil {
		return namespace.Self
	}
	path, _ := exec.LookPath(os.Args[0]) // a chroot may have no /proc
	return path
}

func (j *Job) connect(opts RunOptions) error {
	theirLifeline, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	j.ours = append(j.ours, lifeline)
	j.theirs = append(j.theirs, theirLifeline)
	answer, theirAnswer, err := j.pipeToUs()
	if err != nil {
		return err
	}
	j.lifeline, j.answer = gob.NewEncoder(lifeline), answer
	cmd := j.supervisor
	cmd.ExtraFiles = []*os.File{theirLifeline, theirAnswer} // lifelineFD and answerFD
	cmd.Stderr, err = j.copyTo(opts.Stderr)
	if err != nil || opts.Merge {
		cmd.Stdout = cmd.Stderr
		return err
	}
	cmd.Stdout, err = j.copyTo(opts.Stdout)
	return err
}

func (j *Job) pipeToUs() (ours, theirs *os.File, err error) {
	ours, theirs, err = os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	j.ours = append(j.ours, ours)
	j.theirs = append(j.theirs, theirs)
	return ours, theirs, nil
}

// copyTo returns a pipe that leads to w. It is read to its end even when muted, or a server would die of SIGPIPE.
func (j *Job) copyTo(w io.Writer) (io.Writer, error) {
	if w == nil {
		return nil, nil
	}
	ours, theirs, err := j.pipeToUs()
	if err != nil {
		return nil, err
	}
	j.copying.Go(func() {
		_, _ = io.Copy(writerFunc(func(p []byte) {
			j.mutex.Lock()
			defer j.mutex.Unlock()
			if !j.muted {
				_, _ = w.Write(p) // the command's result does not depend on who listens
			}
		}), ours)
	})
	return theirs, nil
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// wait returns when the shell has ended and its output has been copied.
func (j *Job) wait(ctx context.Context) (Result, error) {
	defer j.Mute()
	select {
	case <-ctx.Done():
		return Result{}, context.Cause(ctx)
	case <-j.shellEnded:
	}
	result, err := j.Result()
	if err != nil {
		return Result{}, err
	}
	j.AwaitOutput()
	return result, context.Cause(ctx)
}

// AwaitOutput returns when all that the job printed has been copied, or after a second if a stream stays open.
func (j *Job) AwaitOutput() {
	copied := make(chan struct{})
	go func() {
		j.copying.Wait()
		close(copied)
	}()
	select {
	case <-copied:
	case <-time.After(pipeGrace):
	}
}

// Mute drops what the job prints from now on.
func (j *Job) Mute() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.muted = true
}

// End ends the job's processes as [Shell.EndProcesses] does. It may be called again.
func (j *Job) End() {
	j.ending.Do(func() {
		_ = j.lifeline.Encode(farewell) // fails if it has ended by itself
		if j.supervisor.Wait() != nil {
			endSession(j.supervisor.Process.Pid, 0) // it was killed, and its session is all that we know
		}
		<-j.allEnded
		j.Mute()
		closeAll(j.ours)
	})
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close() // a pipe loses nothing by it, and may be closed already
	}
}
