package compare

import (
	"context"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/run/launch"
)

const baseline launch.Version = 0

// confirmations is how many more times the baseline must repeat itself before another version is blamed
// for a difference. Output that is a coin toss passes them once in 256 times.
const confirmations = 8

// A trial is a comparison under way.
type trial struct {
	subject Subject
	files   []string // by version
	opts    Options

	expected     []outcome // by command: what the baseline did first
	outputVaries []bool    // by command: the baseline has since printed something else
}

// warmUp takes a version's first turn, which fills the caches and is not timed. The baseline comes first.
func (t *trial) warmUp(ctx context.Context, v launch.Version) error {
	_, err := t.checkedTurn(ctx, v)
	return err
}

// checkedTurn runs the commands on a version, and fails unless it behaves like the baseline.
func (t *trial) checkedTurn(ctx context.Context, v launch.Version) (cost, error) {
	outcomes, c, err := t.turn(ctx, v)
	if err != nil {
		return cost{}, err
	}
	if v == baseline {
		return c, t.learn(outcomes)
	}
	for range confirmations {
		if t.difference(v, outcomes) == nil {
			return c, nil
		}
		if _, err := t.checkedTurn(ctx, baseline); err != nil {
			return cost{}, err
		}
	}
	return c, t.difference(v, outcomes)
}

// learn takes in a turn of the baseline.
func (t *trial) learn(outcomes []outcome) error {
	if t.expected == nil {
		t.expected, t.outputVaries = outcomes, make([]bool, len(outcomes))
	}
	for i, got := range outcomes {
		command, want := t.opts.Commands[i], t.expected[i]
		if got.status != want.status {
			const format = "%q varies on the baseline %s itself: %v, then %v"
			return fmt.Errorf(format, command, t.files[baseline], want.status, got.status)
		}
		if got.stdout != want.stdout {
			t.outputVaries[i] = true
		}
	}
	return nil
}

// difference describes the first way in which a turn departs from what the baseline always does.
func (t *trial) difference(v launch.Version, outcomes []outcome) error {
	for i, got := range outcomes {
		want := t.expected[i]
		printsOtherwise := got.stdout != want.stdout && !t.outputVaries[i]
		if got.status != want.status || printsOtherwise {
			return &DifferenceError{
				Command:        t.opts.Commands[i],
				Baseline:       t.files[baseline],
				Other:          t.files[v],
				BaselineStatus: want.status,
				OtherStatus:    got.status,
				LastLine:       got.lastLine,
			}
		}
	}
	return nil
}

// DifferenceError says that a command behaves differently on two files.
// If it ends with the same status on both, what differs is its standard output.
type DifferenceError struct {
	Command                     string
	Baseline, Other             string
	BaselineStatus, OtherStatus launch.Status
	// LastLine is the end of what it printed on standard error, on the other file.
	LastLine string
}

func (e *DifferenceError) Error() string {
	if e.BaselineStatus == e.OtherStatus {
		const format = "standard output differs: %q prints one thing on %s and another on %s"
		return fmt.Sprintf(format, e.Command, e.Baseline, e.Other)
	}
	return fmt.Sprintf("exit status differs: %q ends with %v on %s but %v on %s%s",
		e.Command, e.BaselineStatus, e.Baseline, e.OtherStatus, e.Other, complaint(e.LastLine))
}

func (t *trial) outputCheck() Output {
	if slices.Contains(t.outputVaries, true) {
		return OutputVaries
	}
	return OutputSame
}
