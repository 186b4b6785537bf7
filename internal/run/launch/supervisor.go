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
)

// A supervisor is a second process of this program, which runs one command and ends all that the command started.
// The caller cannot do that itself: it may be killed, and a daemon leaves every session and group that it could watch.
// The supervisor is a subreaper, so whatever the command starts stays its descendant.
//
// It reads a job from its lifeline, runs it, and answers with an outcome. It ends when it has no descendant left,
// and ends them when the lifeline has a farewell or closes.
const (
	supervisorName = "launch-supervisor" // its argv[0]
	lifelineFD     = 3
	answerFD       = 4
)

type job struct {
	Command string
	Dir     string
	Env     []string
	// Litter holds the folders to remove if the lifeline closes without a farewell, since the caller was killed.
	Litter []string
}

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
	var j job
	if lifeline.Decode(&j) != nil {
		return
	}
	relaySignals()
	began := time.Now()
	shell, err := j.start()
	if err != nil {
		_ = answer.Encode(outcome{Failure: err.Error()}) // only a caller that is gone does not read it
		return
	}
	farewell, allEnded := make(chan bool), make(chan struct{})
	go func() {
		var said bool
		farewell <- lifeline.Decode(&said) == nil
	}()
	go func() {
		reap(shell, began, func(r Result) { _ = answer.Encode(outcome{Result: r}) })
		close(allEnded)
	}()
	select {
	case <-allEnded:
	case said := <-farewell:
		endSession(os.Getpid(), shell)
		if !said {
			for _, folder := range j.Litter {
				_ = removeTree(folder) // nobody is left to tell
			}
		}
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
func (j job) start() (int, error) {
	// Where the kernel refuses, the session still holds all but daemons.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	runtime.LockOSThread() // Pdeathsig follows the thread that forks
	cmd := &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", j.Command}, Dir: j.Dir, Env: j.Env,
		Stdout: os.Stdout, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	// The caller reads these until the command's processes have closed them.
	return cmd.Process.Pid, errors.Join(os.Stdout.Close(), os.Stderr.Close())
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
			cpu := time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
			report(Result{Status: statusOf(status), CPU: cpu, Wall: time.Since(began)})
		}
	}
}
