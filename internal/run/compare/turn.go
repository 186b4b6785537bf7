package compare

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"slices"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/workload"
)

// defaultBusyLimit is longer than in training, where nothing is lost by giving up.
const defaultBusyLimit = 30 * time.Second

// An outcome is what can be seen of a turn.
type outcome struct {
	*workload.Turn
	stdouts []content          // by command
	files   map[string]content // those that the turn wrote or removed
}

// turn runs every command on a version.
func (t *trial) turn(ctx context.Context, v launch.Version, isBaseline bool) (*outcome, error) {
	shell, err := t.subject.Switch(ctx, v)
	if err != nil {
		return nil, err
	}
	var stdouts []hash.Hash
	var before listing
	var listErr error
	opts := workload.Options{
		Commands: t.opts.Commands, Setup: t.opts.Setup,
		Dir: t.opts.Dir, Env: t.opts.Env, BystanderEnv: t.opts.Env, Pin: t.opts.Pin,
		Timed: true, BusyLimit: cmp.Or(t.opts.busyLimit, defaultBusyLimit), Residents: &t.residents,
		Stdout: func(command int) io.Writer {
			stdouts = append(stdouts, sha256.New())
			return stdouts[command]
		},
		Prepared: func() {
			before, _, listErr = listFiles(shell.Scene, t.opts.Dir, t.opts.Outputs)
			before.awaitNewStamps()
		},
	}
	o := &outcome{}
	run := func() (err error) {
		o.Turn, err = workload.Run(ctx, shell, opts)
		if err == nil && isBaseline {
			err = t.checkStatus(o.Endings)
		}
		return err
	}
	isFirst := t.commands == nil
	if isFirst {
		err = t.subject.CheckUsed(run)
	} else {
		err = run()
	}
	if err != nil {
		return nil, err
	}
	for _, stdout := range stdouts {
		o.stdouts = append(o.stdouts, content(stdout.Sum(nil)))
	}
	after, unmatched, err := listFiles(shell.Scene, t.opts.Dir, t.opts.Outputs)
	if err := cmp.Or(listErr, err); err != nil {
		return nil, fmt.Errorf("cannot list the output files: %w", err)
	}
	o.files, err = after.changesSince(ctx, before)
	if err != nil {
		return nil, fmt.Errorf("cannot read an output file: %w", err)
	}
	if isFirst {
		err = t.checkPatternsMatch(unmatched, after, o.files)
	}
	return o, err
}

// checkStatus fails if a command failed on the baseline, and may not.
func (t *trial) checkStatus(endings []workload.Ending) error {
	for i, e := range endings {
		if e.Status.NotStarted() || !e.Status.Success() && !t.opts.IgnoreStatus {
			return &baselineError{t.opts.Commands[i], t.names[baseline], e}
		}
		if e.Background.Failed() && !t.opts.IgnoreStatus {
			const format = "a process that %q leaves behind fails on the baseline with %v"
			t.warn(fmt.Sprintf(format, t.opts.Commands[i], e.Background))
		}
	}
	return nil
}

// A baselineError says that a command failed on the baseline.
type baselineError struct {
	command, baseline string
	ending            workload.Ending
}

func (e *baselineError) Error() string {
	const format = "%q fails on the baseline %s with %v%s"
	return fmt.Sprintf(format, e.command, e.baseline, e.ending.Status, complaint(e.ending.LastLine))
}

// Ending returns how the command ended, and its last words.
func (e *baselineError) Ending() (launch.Status, string) { return e.ending.Status, e.ending.LastLine }

// checkPatternsMatch takes the baseline's first turn, and tells of patterns that check nothing.
func (t *trial) checkPatternsMatch(unmatched []string, all listing, written map[string]content) error {
	if len(unmatched) > 0 {
		const format = "no file matches %s after the commands have run on the baseline %s"
		return fmt.Errorf(format, quoteFew(unmatched), t.names[baseline])
	}
	for _, pattern := range t.opts.Outputs {
		matches, writes := false, false
		for name, file := range all {
			_, isWritten := written[name]
			matches = matches || slices.Contains(file.patterns, pattern)
			writes = writes || isWritten && slices.Contains(file.patterns, pattern)
		}
		if matches && !writes {
			t.warn(fmt.Sprintf("the commands write none of the files that match %q, so it checks nothing", pattern))
		}
	}
	return nil
}
