package debuggers

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// An Emulator is the first words of a command of QEMU's, which runs a program of another machine.
type Emulator struct {
	Words []string
	Root  string // has the program's loader and libraries
}

// A Stub is a program that waits for gdb at its first instruction.
type Stub struct {
	// Connect has the commands that attach gdb to it.
	Connect []string

	cancel context.CancelFunc
	ended  chan error
	folder string
}

// Start starts a program, whose output is discarded. The caller must close the stub.
func (e Emulator) Start(ctx context.Context, l Launch) (*Stub, error) {
	folder, err := os.MkdirTemp("", "stub") // a socket's path must be short
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(folder, "socket")
	args := slices.Concat(e.Words[1:], []string{"-g", socket, l.Path}, l.Args)
	ctx, cancel := context.WithCancel(ctx)
	cmd := l.command(ctx, e.Words[0], args...)
	cmd.Env = append(cmd.Env, l.Env...)
	s := &Stub{
		Connect: []string{"set sysroot " + e.Root, "target remote " + socket},
		cancel:  cancel, ended: make(chan error, 1), folder: folder,
	}
	go func() { s.ended <- cmd.Run() }()
	for {
		select {
		case err := <-s.ended:
			cancel()
			return nil, errors.Join(errors.New("the emulator ended before gdb came"), err, os.RemoveAll(folder))
		case <-time.After(10 * time.Millisecond):
		}
		if isListening(socket) {
			return s, nil
		}
	}
}

// isListening goes by the kernel's list, since the socket's file comes earlier and a trial connection would use it up.
func isListening(socket string) bool {
	const acceptsConnections = " 00010000 "
	list, _ := os.ReadFile("/proc/net/unix")
	for line := range bytes.Lines(list) {
		if bytes.HasSuffix(line, []byte(" "+socket+"\n")) && bytes.Contains(line, []byte(acceptsConnections)) {
			return true
		}
	}
	return false
}

// Close ends the program.
func (s *Stub) Close() error {
	s.cancel()
	<-s.ended
	return os.RemoveAll(s.folder)
}

// GDB returns the debugger that attaches a gdb command to the emulator. The program gets no input.
func (e Emulator) GDB(path string) Debugger {
	return func(ctx context.Context, l Launch, places []Place) (Session, error) {
		stub, err := e.Start(ctx, l)
		if err != nil {
			return Session{}, err
		}
		l.connect = stub.Connect
		session, err := GDB(path)(ctx, l, places)
		return session, errors.Join(err, stub.Close())
	}
}
