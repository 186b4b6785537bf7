package foreign

import (
	"debug/elf"
	"errors"
	"fmt"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/run/launch"
)

// A commandError says that one of the user's commands failed.
type commandError interface {
	error
	// Ending returns its status, and the end of what it printed on standard error.
	Ending() (status launch.Status, lastLine string)
}

// NoEmulatorError says that commands did not get to run code of a foreign architecture.
type NoEmulatorError struct {
	Err  error
	Arch *isa.Arch
	// InImage says that the code is an image's, and Named that an emulator was named for its entry point.
	InImage, Named bool
}

func (e *NoEmulatorError) Error() string {
	return fmt.Sprintf("%v; this machine runs %s code only through an emulator", e.Err, e.Arch.Name)
}

func (e *NoEmulatorError) Unwrap() error { return e.Err }

// UsualEmulator returns the name of QEMU's program for the architecture.
func (e *NoEmulatorError) UsualEmulator() string {
	if e.Arch.Machine == elf.EM_X86_64 {
		return "qemu-x86_64-static"
	}
	return "qemu-aarch64-static"
}

// Explain returns err, and adds to it if a command failed as it does when the kernel is given code of arch. That is nil
// if there is no foreign code.
func Explain(err error, arch *isa.Arch) error {
	if warned, ok := errors.AsType[*launch.WarnedError](err); ok { // which must stay outermost
		return launch.WithWarnings(Explain(warned.Err, arch), warned.Warnings)
	}
	if arch == nil || !wasNotExecuted(err) {
		return err
	}
	return &NoEmulatorError{Err: err, Arch: arch}
}

// wasNotExecuted knows that some shells go on to read such a file as a script, and that make has a status of its own.
func wasNotExecuted(err error) bool {
	failed, ok := errors.AsType[commandError](err)
	if !ok {
		return false
	}
	status, lastLine := failed.Ending()
	says := func(text string) bool { return strings.Contains(strings.ToLower(lastLine), text) }
	wasReadAsScript := says(": 1: syntax error") && !says("sh: 1: ")
	return says("exec format error") || says("error 126") || wasReadAsScript ||
		status.NotExecuted() && !says("permission denied")
}
