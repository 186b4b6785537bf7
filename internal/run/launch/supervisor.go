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
// It reads an order from its lifeline, runs it, and answers with an outcome when the shell ends. When it has no
// descendant left, it answers with their total and ends. It ends them when the lifeline has a farewell or closes.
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
	// SizeMemory and HasLauncher are as in [RunOptions] and [Scene].
	SizeMemory, HasLauncher bool
}

// A farewell is what the caller sends after the order, to end the command's processes.
const farewell = true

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
		o.cleanUpAfter(awaitFarewell(lifeline))
		return
	}
	shell, began, err := o.start()
	if err != nil {
		_ = answer.Encode(outcome{Failure: err.Error()}) // only a caller that is gone does not read it
		return
	}
	saidFarewell, allEnded := make(chan bool), make(chan struct{})
	go func() { saidFarewell <- awaitFarewell(lifeline) }()
	go func() {
		peak := o.watchMemory()
		total := reap(shell, began, func(r Result) { _ = answer.Encode(outcome{Result: r}) })
		total.PeakMemory = peak(total.PeakMemory)
		_ = answer.Encode(total)
		close(allEnded)
	}()
	select {
	case <-allEnded:
	case said := <-saidFarewell:
		endSession(os.Getpid(), shell)
		o.cleanUpAfter(said)
		select {
		case <-allEnded:
		case <-time.After(signalGrace): // one may have become another user's
		}
	}
}

// awaitFarewell returns false if the lifeline closes without one.
func awaitFarewell(lifeline *gob.Decoder) (said bool) { return lifeline.Decode(&said) == nil }

func (o order) cleanUpAfter(saidFarewell bool) {
	if !saidFarewell && o.Litter != "" {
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
	adopts := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil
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
	start := startDirectly
	if o.SizeMemory && adopts && hasProc() {
		start = startAdopted
	}
	shell, began, err := start(cmd)
	if err != nil {
		return 0, began, err
	}
	// The caller reads these until the command's processes have closed them.
	return shell, began, errors.Join(os.Stdout.Close(), os.Stderr.Close())
}

func startDirectly(cmd *exec.Cmd) (shell int, began time.Time, _ error) {
	began = time.Now()
	if err := cmd.Start(); err != nil {
		return 0, began, err
	}
	return cmd.Process.Pid, began, nil
}

// reap collects descendants until there is none, and reports the shell's end when it comes.
func reap(shell int, began time.Time, report func(Result)) (total Total) {
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, 0, &usage)
		if errors.Is(err, syscall.ECHILD) {
			return total
		}
		if err != nil {
			continue
		}
		ended := StatusOf(status)
		user, kernel := time.Duration(usage.Utime.Nano()), time.Duration(usage.Stime.Nano())
		total.CPU += user + kernel
		total.Kernel += kernel
		total.Wall = time.Since(began)
		total.PageFaults += uint64(usage.Minflt + usage.Majflt)
		total.PeakMemory = max(total.PeakMemory, uint64(usage.Maxrss)<<10)
		if pid == shell {
			report(Result{Status: ended, CPU: user + kernel, Kernel: kernel, Wall: total.Wall, LeftSome: hasChildren()})
			shell = 0 // its id may be used again
		} else if ended.Failed() && !total.Background.Crashed() {
			total.Background = ended
		}
	}
}

func hasChildren() bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}
