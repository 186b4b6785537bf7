package database

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// timeLimit is how long the server may take to start, and to stop.
const timeLimit = 30 * time.Second

type server struct {
	cmd        *exec.Cmd
	stopSignal syscall.Signal
	log        strings.Builder
}

// start returns once the server takes connections.
func start(ctx context.Context, program string, h Home, setup Setup) (*server, error) {
	program, err := filepath.Abs(program)
	if err != nil {
		return nil, err
	}
	s := &server{cmd: exec.CommandContext(ctx, program, setup.Arguments...), stopSignal: setup.Stop}
	s.cmd.Dir = h.path
	s.cmd.Env = []string{"TEMPER_PROFILE=" + h.counts()}
	s.cmd.Stderr = &s.log
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: h.owner, Pdeathsig: setup.Abort}
	s.cmd.Cancel = func() error { return s.cmd.Process.Signal(setup.Abort) }
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(timeLimit)
	for ; time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if setup.IsReady() {
			return s, nil
		}
	}
	return nil, errors.Join(errors.New("the server did not start"), s.stop(timeLimit))
}

// stop waits for the server, which waits for its backends, so that the time of them all is counted.
// It aborts one that takes longer than the limit.
func (s *server) stop(limit time.Duration) error {
	_ = s.cmd.Process.Signal(s.stopSignal) // Wait explains one that has ended
	abort := time.AfterFunc(limit, func() { _ = s.cmd.Cancel() })
	err := s.cmd.Wait()
	if !abort.Stop() {
		err = fmt.Errorf("it did not stop within %v", limit)
	}
	if err != nil {
		return fmt.Errorf("the server failed: %w\n%s", err, strings.TrimSpace(s.log.String()))
	}
	return nil
}
