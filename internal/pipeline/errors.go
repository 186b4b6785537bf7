package pipeline

import (
	"context"
	"fmt"
)

// unlessCanceled returns a verdict on a file. A stage that was cut short has reached none, so it gives the cause.
func unlessCanceled(ctx context.Context, verdict error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return verdict
}

// RefusedError says that a module is of a kind that Temper cannot rewrite safely.
type RefusedError struct {
	Path string
	// Err reads as the rest of a sentence that starts with the path.
	Err error
}

func (e *RefusedError) Error() string { return e.Path + " " + e.Err.Error() }
func (e *RefusedError) Unwrap() error { return e.Err }

// UncheckedGoError is the reason for refusing the program of a Go release whose source has not been read.
type UncheckedGoError struct{ Version string }

func (e *UncheckedGoError) Error() string {
	const format = "was built by %q, whose runtime Temper has not been checked against, though its tables look familiar"
	return fmt.Sprintf(format, e.Version)
}

// RewriteError says that a module passed the survey, and yet the rewriter could make no file of it.
type RewriteError struct {
	Path string
	Err  error
}

func (e *RewriteError) Error() string { return fmt.Sprintf("cannot rewrite %s: %v", e.Path, e.Err) }
func (e *RewriteError) Unwrap() error { return e.Err }

// VerificationError says that the checker did not pass a rewritten file.
type VerificationError struct {
	Program string
	// Output is empty for a file that was only just made, and will now never be written.
	Output string
	Err    error
}

func (e *VerificationError) Error() string {
	if e.Output == "" {
		return fmt.Sprintf("the rewrite of %s failed verification, which is a fault in Temper: %v", e.Program, e.Err)
	}
	return fmt.Sprintf("%s is not a correct rewrite of %s: %v", e.Output, e.Program, e.Err)
}

func (e *VerificationError) Unwrap() error { return e.Err }

// NothingToCopyError says that no function of a module is left to work on.
type NothingToCopyError struct {
	Path string
	Why  Shortage
	// Detail says why no function is eligible, as the end of the message.
	Detail string
}

// Shortage says at which step the last function dropped out.
type Shortage int

// The steps, in order.
const (
	NoneEligible Shortage = iota // none is safe to copy
	NoneNamed                    // none of those passes Selection.Only and Selection.Skip
	NoneAllowed                  // none of those passes Selection.Allow
	NoneRan                      // none of those is in the profile
)

func (e *NothingToCopyError) Error() string {
	switch e.Why {
	case NoneNamed:
		return e.Path + " has no function that can be copied among those that are selected"
	case NoneAllowed:
		return "no function of " + e.Path + " is allowed"
	case NoneRan:
		return "none of the chosen functions of " + e.Path + " ran"
	}
	return e.Path + " has no function that can be copied" + e.Detail
}
