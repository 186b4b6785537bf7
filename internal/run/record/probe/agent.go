package probe

import (
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// An agent is a second process of this program, which probes the threads whose ids it reads, and writes the results.
// A process cannot trace its own children unnoticed: a wait for a child's end, such as that of os/exec, would return at
// the first stop.
const agentName = "probe-agent" // its argv[0]

// A program that imports this package can thus be its own agent, with nothing to add to its main function.
func init() {
	if len(os.Args) == 1 && os.Args[0] == agentName {
		serve(os.Stdin, os.NewFile(resultsFD, "results"))
		syscall.Exit(0) // os.Exit would wait for the race detector
	}
}

// resultsFD is not the standard output, since a Go program dies when a write to that finds the reader gone.
const resultsFD = 3

func serve(requests io.Reader, results io.Writer) {
	prober := New(func(r Result) {
		_ = binary.Write(results, binary.NativeEndian, r) // in one piece; only a caller that is gone does not read it
	})
	defer prober.Close()
	var thread int32
	for binary.Read(requests, binary.NativeEndian, &thread) == nil {
		prober.Start(int(thread), nil)
	}
}

type agent struct {
	requests io.WriteCloser
	ended    sync.WaitGroup
}

// NewForChildren is like [New], for the threads of the caller's own children. It traces from another process, which is
// not their ancestor. So where kernel.yama.ptrace_scope is 1, it needs privileges that New does not. Nor
// can it call held.
func NewForChildren(report func(Result)) (Prober, error) {
	results, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close() //nolint:errcheck // the agent has its own
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{agentName}, ExtraFiles: []*os.File{theirs},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // Ctrl-C must not end it while it holds a thread
	}
	a := &agent{}
	a.requests, err = cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = results.Close() // only read
		return nil, err
	}
	a.ended.Go(func() {
		var r Result
		for binary.Read(results, binary.NativeEndian, &r) == nil {
			report(r)
		}
		_ = results.Close() // only read
		_ = cmd.Wait()      // its status tells nothing more
	})
	return a, nil
}

func (a *agent) Start(thread int, _ func(pc uint64)) {
	_ = binary.Write(a.requests, binary.NativeEndian, int32(thread)) // if the agent was killed, there is no sample
}

func (a *agent) Close() {
	_ = a.requests.Close() // that is the agent's signal to end
	a.ended.Wait()
}
