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
)

// pipeGrace is how long output is still read after the shell has ended. A background child may hold the
// pipe open for ever.
const pipeGrace = time.Second

// supervised is the caller's side of a command that a supervisor runs.
type supervised struct {
	supervisor *exec.Cmd
	lifeline   *gob.Encoder
	answer     *os.File
	ours       []*os.File // the ends of pipes that stay open until the end
	theirs     []*os.File // those that only the supervisor needs

	copying sync.WaitGroup
	mutex   sync.Mutex
	muted   bool // the caller's writers may no longer be used
}

func startSupervised(j job, opts RunOptions) (_ *supervised, err error) {
	s := &supervised{supervisor: &exec.Cmd{
		Path: ownProgram(), Args: []string{supervisorName}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}}
	defer func() {
		closeAll(s.theirs)
		if err != nil {
			closeAll(s.ours)
		}
	}()
	if err := s.connect(opts); err != nil {
		return nil, err
	}
	start := (*exec.Cmd).Start
	if opts.Pin {
		start = startPinned
	}
	if err := start(s.supervisor); err != nil {
		return nil, err
	}
	closeAll(s.theirs)
	_ = s.lifeline.Encode(j) // a supervisor that does not read it gives no answer either
	return s, nil
}

// ownProgram prefers the name that still holds after the file was replaced or deleted.
func ownProgram() string {
	const running = "/proc/self/exe"
	if _, err := os.Stat(running); err == nil {
		return running
	}
	path, _ := exec.LookPath(os.Args[0]) // a chroot may have no /proc
	return path
}

func (s *supervised) connect(opts RunOptions) error {
	theirLifeline, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	s.ours = append(s.ours, lifeline)
	s.theirs = append(s.theirs, theirLifeline)
	answer, theirAnswer, err := s.pipeToUs()
	if err != nil {
		return err
	}
	s.lifeline, s.answer = gob.NewEncoder(lifeline), answer
	cmd := s.supervisor
	cmd.ExtraFiles = []*os.File{theirLifeline, theirAnswer} // lifelineFD and answerFD
	cmd.Stderr, err = s.copyTo(opts.Stderr)
	if err != nil || opts.Merge {
		cmd.Stdout = cmd.Stderr
		return err
	}
	cmd.Stdout, err = s.copyTo(opts.Stdout)
	return err
}

func (s *supervised) pipeToUs() (ours, theirs *os.File, err error) {
	ours, theirs, err = os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	s.ours = append(s.ours, ours)
	s.theirs = append(s.theirs, theirs)
	return ours, theirs, nil
}

// copyTo returns a pipe that leads to w. It is read to its end even when muted, or a server would die of SIGPIPE.
func (s *supervised) copyTo(w io.Writer) (io.Writer, error) {
	if w == nil {
		return nil, nil
	}
	ours, theirs, err := s.pipeToUs()
	if err != nil {
		return nil, err
	}
	s.copying.Go(func() {
		_, _ = io.Copy(writerFunc(func(p []byte) {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			if !s.muted {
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
func (s *supervised) wait(ctx context.Context) (Result, error) {
	defer s.mute()
	defer context.AfterFunc(ctx, func() { _ = s.answer.Close() })()
	var o outcome
	if err := gob.NewDecoder(s.answer).Decode(&o); err != nil {
		return Result{}, errors.New("its parent process was killed")
	}
	if o.Failure != "" {
		return Result{}, errors.New(o.Failure)
	}
	copied := make(chan struct{})
	go func() {
		s.copying.Wait()
		close(copied)
	}()
	select {
	case <-copied:
	case <-time.After(pipeGrace):
	}
	return o.Result, context.Cause(ctx)
}

func (s *supervised) mute() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.muted = true
}

// end returns when the supervisor has ended, and with it the command's processes.
func (s *supervised) end() {
	_ = s.lifeline.Encode(true) // the farewell, which fails if it has ended by itself
	if s.supervisor.Wait() != nil {
		endSession(s.supervisor.Process.Pid, 0) // it was killed, and its session is all that we know
	}
	closeAll(s.ours)
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close() // a pipe loses nothing by it, and may be closed already
	}
}
