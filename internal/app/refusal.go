package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/profile/match/gather"
)

// asRefusal tells the errors that concern one module from those that end the job.
func asRefusal(ctx context.Context, m module, err error) (refusal, fatal error) {
	if err == nil || ctx.Err() != nil {
		return nil, err
	}
	if e, ok := errors.AsType[*elfimage.FormatError](err); ok {
		return e.Err, nil
	}
	if e, ok := errors.AsType[*pipeline.RefusedError](err); ok {
		return e.Err, nil
	}
	if e, ok := errors.AsType[*pipeline.RewriteError](err); ok {
		return fmt.Errorf("cannot be rewritten: %w", e.Err), nil
	}
	if e, ok := errors.AsType[*pipeline.VerificationError](err); ok {
		return fmt.Errorf("failed verification when it was rewritten, which is a fault in Temper: %w", e.Err), nil
	}
	if e, ok := errors.AsType[*pipeline.NothingToCopyError](err); ok && e.Why == pipeline.NoneEligible {
		return errors.New(strings.TrimPrefix(e.Error(), m.path+" ")), nil
	}
	if e, ok := errors.AsType[*pipeline.NothingToCopyError](err); ok && e.Why == pipeline.NoneNamed {
		return errNoneSelected, nil
	}
	if e, ok := errors.AsType[*gather.MismatchError](err); ok {
		return &StaleError{e.Profile, e.MatchedPercent(), e.IsCounts}, nil
	}
	if is[*pipeline.NothingToCopyError](err) || is[*pipeline.EmptyProfileError](err) || is[*gather.IdleError](err) {
		return errIdle, nil
	}
	return nil, err
}

// StaleError is the reason for leaving alone a module that is too unlike the one that a profile was taken on.
type StaleError struct {
	Profile        string
	MatchedPercent int
	IsCounts       bool
}

func (e *StaleError) Error() string {
	if e.MatchedPercent == 0 {
		return "is not the build that " + e.Profile + " was taken on"
	}
	return fmt.Sprintf("matches only %d%% of what %s has for it", e.MatchedPercent, e.Profile)
}

var (
	errIdle         = errors.New("ran no function that may be copied")
	errNoneSelected = errors.New("has no function that can be copied among those that are selected")
)

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// NothingToReplaceError says that a job was left with no module.
type NothingToReplaceError struct {
	Application string
	// Refused has those that it considered, the hottest first.
	Refused []Refusal
	// Trained says that commands ran, and Unnamed that none of them has the {} that it needs.
	Trained, Unnamed bool
}

// A Refusal says why a module stays as it is.
type Refusal struct {
	Path string
	// Reason reads as the rest of a sentence that starts with the path.
	Reason error
}

func (e *NothingToReplaceError) Error() string {
	switch {
	case len(e.Refused) > 0:
	case e.Unnamed:
		return "the commands ran no program of " + e.Application + "; write {} in its place"
	case e.Trained:
		return "no program or library of " + e.Application + " was seen to run"
	default:
		return e.Application + " has no program or library to rewrite"
	}
	var reasons []string
	for _, r := range e.Refused[:min(len(e.Refused), 3)] {
		reasons = append(reasons, fmt.Sprintf("%s %v", r.Path, r.Reason))
	}
	return "no module of " + e.Application + " can be rewritten: " + strings.Join(reasons, "; ")
}

// Unwrap returns the reasons.
func (e *NothingToReplaceError) Unwrap() (reasons []error) {
	for _, r := range e.Refused {
		reasons = append(reasons, r.Reason)
	}
	return reasons
}
