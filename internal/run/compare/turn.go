package compare

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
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
	const tailSize = 400
	if err := t.standIn.Switch(v); err != nil {
		return nil, cost{}, err
	}
	outcomes := make([]outcome, len(t.opts.Commands))
	var total cost
	for i, command := range t.opts.Commands {
		stdout, stderr := sha256.New(), launch.NewTail(tailSize)
		result, err := t.standIn.Run(ctx, command, launch.RunOptions{
			Dir: t.opts.Dir, Env: t.opts.Env, Pin: t.opts.Pin, Stdout: stdout, Stderr: stderr,
		})
		if err != nil {
			return nil, cost{}, err
		}
		outcomes[i] = outcome{result.Status, [sha256.Size]byte(stdout.Sum(nil)), stderr.LastLine()}
		total.cpu += result.CPU
		total.wall += result.Wall
	}
	return outcomes, total, nil
}

// complaint quotes the last line of standard error, as the end of a message about a failure.
func complaint(lastLine string) string {
	if lastLine == "" {
		return ""
	}
	return fmt.Sprintf(": %q", lastLine)
}
