package compare

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/workload"
)

// A cost is the time of one version in one round.
type cost struct{ cpu, wall time.Duration }

// An outcome is what can be seen of one run of a command.
type outcome struct {
	status   launch.Status
	stdout   [sha256.Size]byte
	lastLine string // of standard error
}

// turn runs every command on a version.
func (t *trial) turn(ctx context.Context, v launch.Version) ([]outcome, cost, error) {
	shell, err := t.subject.Switch(ctx, v)
	if err != nil {
		return nil, cost{}, err
	}
	var stdouts []hash.Hash
	opts := workload.Options{
		Commands: t.opts.Commands, Setup: t.opts.Setup,
		Dir: t.opts.Dir, Env: t.opts.Env, BystanderEnv: t.opts.Env, Pin: t.opts.Pin,
		Stdout: func(command int) io.Writer {
			stdouts = append(stdouts, sha256.New())
			return stdouts[command]
		},
	}
	var turn *workload.Turn
	run := func() (err error) {
		turn, err = workload.Run(ctx, shell, opts)
		if err == nil && v == baseline {
			err = t.checkStatus(turn.Endings)
		}
		return err
	}
	if t.expected == nil {
		err = t.subject.CheckUsed(run)
	} else {
		err = run()
	}
	if err != nil {
		return nil, cost{}, err
	}
	var outcomes []outcome
	for i, ending := range turn.Endings {
		outcomes = append(outcomes, outcome{ending.Status, [sha256.Size]byte(stdouts[i].Sum(nil)), ending.LastLine})
	}
	return outcomes, cost{turn.Cost.CPU, turn.Cost.Wall}, nil
}

// checkStatus fails if a command failed on the baseline, and may not.
func (t *trial) checkStatus(endings []workload.Ending) error {
	for i, e := range endings {
		if e.Status.NotStarted() || !e.Status.Success() && !t.opts.IgnoreStatus {
			const format = "%q fails on the baseline %s with %v%s"
			return fmt.Errorf(format, t.opts.Commands[i], t.files[baseline], e.Status, complaint(e.LastLine))
		}
	}
	return nil
}

// complaint quotes the last line of standard error, as the end of a message about a failure.
func complaint(lastLine string) string {
	if lastLine == "" {
		return ""
	}
	return fmt.Sprintf(": %q", lastLine)
}
