package temper

import (
	"context"
	"errors"
	"syscall"

	"github.com/temper-opt/temper/internal/app"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/run/compare"
	"github.com/temper-opt/temper/internal/run/foreign"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/workload"
)

// ErrNothingToCopy matches the error of a job that is left with no function to work on: none is safe to copy,
// the [Selection] allows none, or none of those ran. The original is then the best program that there is.
var ErrNothingToCopy = errors.New("there is nothing to copy")

// ErrNotTimed matches the error of a gain that is asked of programs which an emulator runs, since they are not of this
// machine's architecture.
var ErrNotTimed = errors.New("an emulator's time says nothing")

// ErrNoEmulator matches the error of commands that did not get to run a program of another architecture than this
// machine's. They must name an emulator, or for an image [Setup.Emulator] must.
var ErrNoEmulator = errors.New("the commands need an emulator")

// RefusedError says that a file is no program that Temper can rewrite safely. It may be of another format or machine,
// be damaged, or depend on where its code lies. A file that cannot be read at all gives an [io/fs.PathError] instead.
type RefusedError struct {
	// Path is the file's, as it was given.
	Path string
	// Reason reads as the rest of a sentence that starts with the path, such as "is not an ELF file".
	Reason string
	// Err is the underlying error, which has the whole message.
	Err error
}

func (e *RefusedError) Error() string { return e.Err.Error() }
func (e *RefusedError) Unwrap() error { return e.Err }

// TrainingError says that one of the commands in [Options.Train] or in a [Setup] failed.
type TrainingError struct {
	// Command is as it was given, with {} for the program.
	Command string
	// Status says how it ended.
	Status ExitStatus
	// LastLine is the end of what it printed on standard error.
	LastLine string
	// Err is the underlying error, which has the whole message.
	Err error
}

func (e *TrainingError) Error() string { return e.Err.Error() }
func (e *TrainingError) Unwrap() error { return e.Err }

// ExitStatus says how the shell that ran a command ended. The zero value is success.
type ExitStatus struct {
	// Code is the shell's exit status. For a program that a signal ended, that is 128 plus the signal's number.
	Code int
	// Signal is zero unless the shell itself was killed.
	Signal syscall.Signal
}

func (s ExitStatus) String() string { return launch.Status(s).String() }

// ProfileMismatchError says that a profile has too little of the program to be used.
type ProfileMismatchError struct {
	// Profile is the profile's path, or its URL without any secrets.
	Profile string
	// Program is the program's path.
	Program string
	// Matched is the share of the profile that matches, which is less than [Options.MinMatch]. It is zero if the
	// program is not in the profile at all. If another file ran in its stead, name that in [Options.ProfiledBinary].
	Matched float64
	// Err is the underlying error, which has the whole message.
	Err error
}

func (e *ProfileMismatchError) Error() string { return e.Err.Error() }
func (e *ProfileMismatchError) Unwrap() error { return e.Err }

// VerificationError says that a rewritten program could not be shown to do what its original does.
type VerificationError struct {
	// Program is the original's path.
	Program string
	// Output is the path that [Verify] was given. It is empty if Temper checked a file that it had just made.
	// That is a fault in Temper, and the file is not written.
	Output string
	// Reason says what the checker found.
	Reason string
	// Err is the underlying error, which has the whole message.
	Err error
}

func (e *VerificationError) Error() string { return e.Err.Error() }
func (e *VerificationError) Unwrap() error { return e.Err }

// DifferenceError says that the two programs of a comparison behave differently.
type DifferenceError struct {
	// Command is the one that shows it, with {} for the program. It may be the server's, and is empty if File is set.
	Command string
	// File is the one among [CompareOptions.Outputs] that differs, if that is the difference.
	File string
	// Baseline and Other say how the command ended with each program, or how a process that it left behind did.
	// If they are equal, something else differs, such as its standard output.
	Baseline, Other ExitStatus
	// Err is the underlying error, which has the whole message.
	Err error
}

func (e *DifferenceError) Error() string { return e.Err.Error() }
func (e *DifferenceError) Unwrap() error { return e.Err }

// GainError says that a program is measurably slower than its baseline, or saves less than [CompareOptions.MinGain].
type GainError struct {
	// Comparison has the figures.
	Comparison *Comparison
	// Err is the underlying error, which has the whole message.
	Err error
}

func (e *GainError) Error() string { return e.Err.Error() }
func (e *GainError) Unwrap() error { return e.Err }

// publicError returns the error of a job in a form that callers can test. Its message stays the same.
func publicError(ctx context.Context, err error) error {
	// A stage reports the context's cause, which need not match its error. And whatever else went wrong, such as a
	// command that was interrupted too, is then no verdict on the program.
	if ctx.Err() != nil {
		return &matching{err, ctx.Err()}
	}
	if has[*foreign.NoEmulatorError](err) {
		return &matching{classify(err), ErrNoEmulator}
	}
	return classify(err)
}

func classify(err error) error {
	if has[*app.NothingToReplaceError](err) { // whatever the reason for each module
		return &matching{err, ErrNothingToCopy}
	}
	if e, ok := errors.AsType[*app.ForeignProfileError](err); ok {
		return &ProfileMismatchError{Profile: e.Profile, Program: e.Application, Err: err}
	}
	if has[*compare.UntimedError](err) {
		return &matching{err, ErrNotTimed}
	}
	if e, ok := errors.AsType[*compare.GainError](err); ok {
		return &GainError{Comparison: newComparison(&e.Result), Err: err}
	}
	if e, ok := errors.AsType[*workload.StepError](err); ok {
		return &TrainingError{Command: e.Command, Status: ExitStatus(e.Status), LastLine: e.LastLine, Err: err}
	}
	if e, ok := errors.AsType[*elfimage.FormatError](err); ok {
		return &RefusedError{Path: e.Path, Reason: e.Err.Error(), Err: err}
	}
	if e, ok := errors.AsType[*pipeline.RefusedError](err); ok {
		return &RefusedError{Path: e.Path, Reason: e.Err.Error(), Err: err}
	}
	if e, ok := errors.AsType[*pipeline.RewriteError](err); ok {
		return &RefusedError{Path: e.Path, Reason: "cannot be rewritten: " + e.Err.Error(), Err: err}
	}
	if e, ok := errors.AsType[*pipeline.TrainingError](err); ok {
		return &TrainingError{Command: e.Command, Status: ExitStatus(e.Status), LastLine: e.LastLine, Err: err}
	}
	if e, ok := errors.AsType[*gather.MismatchError](err); ok {
		return &ProfileMismatchError{Profile: e.Profile, Program: e.Program, Matched: e.Matched, Err: err}
	}
	if e, ok := errors.AsType[*pipeline.VerificationError](err); ok {
		return &VerificationError{Program: e.Program, Output: e.Output, Reason: e.Err.Error(), Err: err}
	}
	if e, ok := errors.AsType[*compare.DifferenceError](err); ok {
		baseline, other := ExitStatus(e.BaselineStatus), ExitStatus(e.OtherStatus)
		return &DifferenceError{Command: e.Command, File: e.File, Baseline: baseline, Other: other, Err: err}
	}
	if leavesNothingToCopy(err) {
		return &matching{err, ErrNothingToCopy}
	}
	return err
}

func leavesNothingToCopy(err error) bool {
	return has[*pipeline.NothingToCopyError](err) ||
		has[*pipeline.IdleTrainingError](err) ||
		has[*pipeline.EmptyProfileError](err) ||
		has[*gather.IdleError](err)
}

func has[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// matching is an error that also matches a sentinel, without saying so in its message.
type matching struct{ err, sentinel error }

func (m *matching) Error() string   { return m.err.Error() }
func (m *matching) Unwrap() []error { return []error{m.err, m.sentinel} }
