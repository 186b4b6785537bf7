package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// timeLimit is how long the server may take to start.
const timeLimit = 30 * time.Second

type server struct {
	cmd  *exec.Cmd
	port string
	log  strings.Builder
}

// start returns once the server takes connections.
func start(ctx context.Context, program string, h home) (*server, error) {
	program, err := filepath.Abs(program)
	if err != nil {
		return nil, err
	}
	s := &server{}
	if s.port, err = freePort(); err != nil {
		return nil, err
	}
	s.cmd = exec.CommandContext(ctx, program, "-D", h.data(), "-p", s.port)
	s.cmd.Dir = h.path
	s.cmd.Env = []string{"TEMPER_PROFILE=" + h.counts()}
	s.cmd.Stderr = &s.log
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: h.owner, Pdeathsig: syscall.SIGQUIT}
	s.cmd.Cancel = func() error { return s.cmd.Process.Signal(syscall.SIGQUIT) }
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	// The server's own file tells, since another program may have taken the port meanwhile.
	deadline := time.Now().Add(timeLimit)
	for ; time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		state, _ := os.ReadFile(filepath.Join(h.data(), "postmaster.pid"))
		if strings.Contains(string(state), "\nready") {
			return s, nil
		}
	}
	return nil, errors.Join(errors.New("the server did not start"), s.stop())
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}

// stop waits for the server, which waits for its backends, so that the time of them all is counted.
func (s *server) stop() error {
	_ = s.cmd.Process.Signal(syscall.SIGINT) // Wait explains one that has ended
	if err := s.cmd.Wait(); err != nil {
		return fmt.Errorf("the server failed: %w\n%s", err, strings.TrimSpace(s.log.String()))
	}
	return nil
}
