// Package compare times versions of a program against each other, and checks that they behave alike.
//
// Each round runs every version once, in a new random order, and yields one ratio for each. A machine's
// speed drifts, but little within a round, so the ratios are far steadier than the times.
package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/workload"
)

const (
	// DefaultRounds is the number of rounds when Options names none.
	DefaultRounds = 20
	// MinRounds is the fewest ratios that can bound their median with 95% confidence.
	MinRounds = 6
)

// Options says what to run and how often.
type Options struct {
	Commands     []string // run in order; a version's time in a round is their sum
	Rounds       int      // zero means DefaultRounds
	Dir          string   // the commands' working folder; empty for the caller's
	Env          []string // NAME=value, added to the caller's environment
	Pin          bool     // keep the commands on one core
	IgnoreStatus bool     // let a command fail, if it fails alike on every version
	// Setup surrounds the commands in each turn of a version.
	Setup workload.Setup
	// Outputs holds patterns of the files that the commands write, which must be the same with every version.
	Outputs []string
	// Rewritten says that the other files were made from the program, so that whoever may read that may read them.
	Rewritten bool

	// Progress, if set, is called at the start and after each turn of a version, the warm-up included.
	Progress func(done, total int)
}

// Validate reports options that no comparison could use, so that a caller can fail before other work.
func (o Options) Validate() error {
	if len(o.Commands) == 0 {
		return errors.New("there is no command to compare with")
	}
	if slices.ContainsFunc(o.Commands, func(c string) bool { return strings.TrimSpace(c) == "" }) {
		return errors.New("a command to compare with is empty")
	}
	if o.Rounds != 0 && o.Rounds < MinRounds {
		return fmt.Errorf("a 95%% confidence interval needs at least %d rounds, not %d", MinRounds, o.Rounds)
	}
	return o.Setup.Validate()
}

// Programs compares the file other with program. Both stand in the place and under the name of program.
// It is an error if a command fails on program, or if other gives another exit status or standard output.
func Programs(ctx context.Context, program launch.Program, other string, opts Options) (*Result, error) {
	results, err := Variants(ctx, program, []string{other}, opts)
	if err != nil {
		return nil, err
	}
	return &results[0], nil
}

// Variants is like Programs for several files in the same rounds, and returns a Result for each.
// Naming program itself among them gives a control, which shows the noise.
func Variants(
	ctx context.Context, program launch.Program, others []string, opts Options,
) (results []Result, err error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	subject, err := stageProgram(program)
	if err != nil {
		return nil, err
	}
	defer func() {
		warnings := subject.standIn.Close()
		err = launch.WithWarnings(err, warnings)
		for i := range results {
			results[i].Warnings = warnings
		}
	}()
	for _, path := range others {
		model := path
		if opts.Rewritten {
			model = program.Path
		}
		if err := subject.add(path, model); err != nil {
			return nil, err
		}
	}
	return runTrial(ctx, subject, opts)
}

// The versions that [Versions] takes, after the baseline.
const (
	Other   launch.Version = 1
	Control launch.Version = 2 // a second copy of the baseline
)

// Versions compares version [Other] of a subject with its baseline.
func Versions(ctx context.Context, subject Subject, opts Options) (*Result, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	results, err := runTrial(ctx, subject, opts)
	if err != nil {
		return nil, err
	}
	return &results[0], nil
}

// runTrial returns a result for each version but the baseline.
func runTrial(ctx context.Context, subject Subject, opts Options) ([]Result, error) {
	opts.Rounds = cmp.Or(opts.Rounds, DefaultRounds)
	t := trial{subject: subject, files: subject.Names(), opts: opts}
	costs, err := t.runRounds(ctx)
	if err != nil {
		return nil, err
	}
	var results []Result
	for _, other := range costs[1:] {
		results = append(results, summarize(costs[baseline], other, t.outputCheck()))
	}
	return results, nil
}

// runRounds returns the cost of each version in each round.
func (t *trial) runRounds(ctx context.Context) ([][]cost, error) {
	done, total := 0, (1+t.opts.Rounds)*len(t.files)
	report := func() {
		if t.opts.Progress != nil {
			t.opts.Progress(done, total)
		}
		done++
	}
	report()
	for v := range launch.Version(len(t.files)) {
		if err := t.warmUp(ctx, v); err != nil {
			return nil, err
		}
		report()
	}
	costs := make([][]cost, len(t.files))
	for range t.opts.Rounds {
		for _, v := range rand.Perm(len(t.files)) {
			c, err := t.checkedTurn(ctx, launch.Version(v))
			if err != nil {
				return nil, err
			}
			costs[v] = append(costs[v], c)
			report()
		}
	}
	return costs, nil
}
