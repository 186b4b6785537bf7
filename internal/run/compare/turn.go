package compare

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
)

// A cost is the time of one version in one round.
type cost struct{ cpu, wall time.Duration }

// An outcome is what can be seen of one run of a command.
type outcome struct {
	status launch.Status
	stdout [sha256.Size]byte
	stderr tail
}

// turn runs every command on a version.
func (t *trial) turn(ctx context.Context, v launch.Version) ([]outcome, cost, error) {
	if err := t.standIn.Switch(v); err != nil {
		return nil, cost{}, err
	}
	outcomes := make([]outcome, len(t.opts.Commands))
	var total cost
	for i, command := range t.opts.Commands {
		o, stdout := &outcomes[i], sha256.New()
		result, err := t.standIn.Run(ctx, command, launch.RunOptions{
			Dir: t.opts.Dir, Env: t.opts.Env, Pin: t.opts.Pin, Stdout: stdout, Stderr: &o.stderr,
		})
		if err != nil {
			return nil, cost{}, err
		}
		o.status, o.stdout = result.Status, [sha256.Size]byte(stdout.Sum(nil))
		total.cpu += result.CPU
		total.wall += result.Wall
	}
	return outcomes, total, nil
}

// complaint returns the last line of standard error, as the end of a message about a failure.
func (o outcome) complaint() string {
	text := strings.TrimSpace(string(o.stderr))
	if text == "" {
		return ""
	}
	return fmt.Sprintf(": %q", text[strings.LastIndexByte(text, '\n')+1:])
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const size = 400
	all := append(*t, p...)
	*t = all[:copy(all, all[max(0, len(all)-size):])]
	return len(p), nil
}
