package launch

import (
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/namespace"
)

// A supervisor is a second process of this program, which runs one command and ends all that the command started.
// The caller cannot do that itself: it may be killed, and a daemon leaves every session and group that it could watch.
// The supervisor is a subreaper, so whatever the command starts stays its descendant.
//
// It reads an order from its lifeline, runs it, and answers with an outcome. It ends when it has no descendant left,
// and ends them when the lifeline has a farewell or closes.
const (
	supervisorName = "launch-supervisor" // its argv[0]
	lifelineFD     = 3
	answerFD       = 4
)

type order struct {
	Command string
	Dir     string
	Env     []string
	Binds   []namespace.Bind
	// Litter is a folder to remove if the lifeline closes without a farewell, since the caller was killed.
	Litter string
	// OnlyGuard says that there is no command, and that the supervisor is there for the litter alone.
	OnlyGuard bool
}

// A request is what the caller may send after the order.
type request int

const (
	hangUp    request = iota // never sent: the lifeline has closed
	terminate                // send SIGTERM, and leave the processes time to obey it
	farewell                 // end them
)

type outcome struct {
	Result  Result
	Failure string // why the shell did not start
}

// A program that imports this package can thus be its own supervisor, with nothing to add to its main function.
func init() {
	if len(os.Args) == 1 && os.Args[0] == supervisorName {
		supervise()
		syscall.Exit(0) // os.Exit would wait for the race detector
	}
}

func supervise() {
	syscall.CloseOnExec(lifelineFD)
	syscall.CloseOnExec(answerFD)
	lifeline := gob.NewDecoder(os.NewFile(lifelineFD, "lifeline"))
	answer := gob.NewEncoder(os.NewFile(answerFD, "answer"))
	var o order
	if lifeline.Decode(&o) != nil {
		return
	}
	relaySignals()
	if o.OnlyGuard {
		o.cleanUpAfter(awaitEnd(lifeline))
		return
	}
	shell, began, err := o.start()
	if err != nil {
		_ = answer.Encode(outcome{Failure: err.Error()}) // only a caller that is gone does not read it
		return
	}
	last, allEnded := make(chan request), make(chan struct{})
	go func() { last <- awaitEnd(lifeline) }()
	go func() {
		reap(shell, began, func(r Result) { _ = answer.Encode(outcome{Result: r}) })
		close(allEnded)
	}()
	select {
	case <-allEnded:
	case r := <-last:
		endSession(os.Getpid(), shell)
		o.cleanUpAfter(r)
	}
}

// awaitEnd serves the caller's requests, and returns the farewell or the hang-up.
func awaitEnd(lifeline *gob.Decoder) request {
	for {
		var r request
		if lifeline.Decode(&r) != nil {
			return hangUp
		}
		if r != terminate {
			return r
		}
		terminateSession(os.Getpid())
	}
}

func (o order) cleanUpAfter(last request) {
	if last == hangUp && o.Litter != "" {
		_ = removeTree(o.Litter) // nobody is left to tell
	}
}

// relaySignals passes on to the caller what is meant for it, as when a command signals its $PPID.
func relaySignals() {
	caller, signals := os.Getppid(), make(chan os.Signal, 1)
	relayed := []os.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
	}
	for _, s := range relayed {
		if !signal.Ignored(s) { // as under nohup, which the command should inherit
			signal.Notify(signals, s)
		}
	}
	go func() {
		for s := range signals {
			if os.Getppid() == caller {
				_ = syscall.Kill(caller, s.(syscall.Signal))
			}
		}
	}()
}

// start returns the shell's process id, which is also that of its group.
func (o order) start() (shell int, began time.Time, _ error) {
	// Where the kernel refuses, the session still holds all but daemons.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	runtime.LockOSThread() // Pdeathsig and capabilities follow the thread that forks
	if len(o.Binds) > 0 {
		if err := namespace.Enter(o.Binds); err != nil {
			return 0, began, err
		}
	}
	cmd := &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", o.Command}, Dir: o.Dir, Env: o.Env,
		Stdout: os.Stdout, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}
	began = time.Now()
	if err := cmd.Start(); err != nil {
		return 0, began, err
	}
	// The caller reads these until the command's processes have closed them.
	return cmd.Process.Pid, began, errors.Join(os.Stdout.Close(), os.Stderr.Close())
}

// reap collects descendants until there is none, and reports the shell's end when it comes.
func reap(shell int, began time.Time, report func(Result)) {
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, 0, &usage)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if pid == shell {
			user, kernel := time.Duration(usage.Utime.Nano()), time.Duration(usage.Stime.Nano())
			report(Result{Status: statusOf(status), CPU: user + kernel, Kernel: kernel, Wall: time.Since(began)})
		}
	}
}
