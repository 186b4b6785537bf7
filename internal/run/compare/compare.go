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
	"time"

	"github.com/temper-opt/temper/internal/run/foreign"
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
	// OtherName, if set, is what messages of [Programs] call the other file.
	OtherName string
	// Gate, if set, is the gain that will be asked of the result. Rounds are added while that is a close call.
	Gate *float64

	// Progress, if set, is called at the start and after each turn of a version, the warm-up included.
	Progress func(done, total int)

	busyLimit time.Duration // zero for the default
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
	return cmp.Or(checkPatterns(o.Outputs), o.Setup.Validate())
}

// Programs compares the file other with program, and a control too. All stand in the place and under the name of
// program. It is an error if a command fails on program, or if other behaves differently.
func Programs(ctx context.Context, program launch.Program, other string, opts Options) (*Result, error) {
	results, err := compareFiles(ctx, program, []string{other, program.Path}, true, opts)
	if err != nil {
		return nil, err
	}
	return &results[0], nil
}

// Variants is like Programs for several files in the same rounds, and returns a Result for each. It adds no control,
// but naming program itself among them shows the noise.
func Variants(ctx context.Context, program launch.Program, others []string, opts Options) ([]Result, error) {
	return compareFiles(ctx, program, others, false, opts)
}

func compareFiles(
	ctx context.Context, program launch.Program, others []string, hasControl bool, opts Options,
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
			results[i].Warnings = append(results[i].Warnings, warnings...)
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
	if opts.OtherName != "" {
		subject.files[Other] = opts.OtherName
	}
	if opts.Setup.Serve != "" && (program.Soname != "" || opts.clientsNameProgram()) {
		subject.standIn.ShowClientsOriginal()
	}
	results, err = runTrial(ctx, subject, hasControl, opts)
	return results, foreign.Explain(err, subject.Emulated())
}

func (o Options) clientsNameProgram() bool {
	clients := strings.Join(append([]string{o.Setup.Ready, o.Setup.Warmup}, o.Commands...), "\n")
	return strings.Contains(clients, "{}") || strings.Contains(clients, "TEMPER_PROGRAM")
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
	results, err := runTrial(ctx, subject, true, opts)
	if err != nil {
		return nil, err
	}
	return &results[0], nil
}

// runTrial returns a result for each version but the baseline.
func runTrial(ctx context.Context, subject Subject, hasControl bool, opts Options) ([]Result, error) {
	opts.Rounds = cmp.Or(opts.Rounds, DefaultRounds)
	t := trial{subject: subject, names: subject.Names(), hasControl: hasControl, opts: opts}
	if err := t.runRounds(ctx); err != nil {
		return nil, err
	}
	var results []Result
	for v := 1; v < len(t.names); v++ {
		results = append(results, t.result(launch.Version(v)))
	}
	return results, nil
}

// runRounds notes the cost of each version in each round. Emulated code gets only the turns that check its behaviour.
func (t *trial) runRounds(ctx context.Context) error {
	versions := len(t.names)
	done, total := 0, (1+t.opts.Rounds)*versions
	report := func() {
		if t.opts.Progress != nil {
			t.opts.Progress(done, total)
		}
		done++
	}
	report()
	// A version's first turn fills the caches, and is not timed. The baseline comes first.
	for v := range launch.Version(versions) {
		if _, err := t.checkedTurn(ctx, v); err != nil {
			return err
		}
		if v == baseline {
			t.emulated = t.subject.Emulated()
		}
		if t.emulated != nil {
			total = versions
		}
		report()
	}
	if t.emulated != nil {
		return nil
	}
	t.costs = make([][]workload.Cost, versions)
	for batch := 1; ; batch++ {
		for range t.opts.Rounds {
			for _, v := range rand.Perm(versions) {
				cost, err := t.checkedTurn(ctx, launch.Version(v))
				if err != nil {
					return err
				}
				t.costs[v] = append(t.costs[v], cost)
				report()
			}
		}
		if t.opts.Gate == nil || batch == mostBatches || t.result(Other).settles(*t.opts.Gate) {
			return nil
		}
		total += t.opts.Rounds * versions
	}
}
