package stress

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/temper-opt/temper"
)

// rewriteLimit tells a hang from a large program on a busy machine.
const rewriteLimit = 10 * time.Minute

// A Rewriter runs a temper command in the stress mode.
type Rewriter struct {
	Temper string
	Seed   uint64
	Cold   string
}

// A Failure is a run of temper that wrote nothing: a refusal, a failed verification or a crash.
type Failure struct{ Outcome }

func (f Failure) Error() string {
	// A panic gives its reason first.
	lines := strings.Split(strings.TrimSpace(f.Stderr), "\n")
	return fmt.Sprintf("temper ended with %s: %s", f.Status, strings.Join(lines[:min(len(lines), 12)], "\n"))
}

// Rewrite writes a verified version of in, with every eligible function copied in a random block order.
func (r Rewriter) Rewrite(ctx context.Context, in, out string) (summary temper.Rewrite, err error) {
	if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
		return summary, err
	}
	got, err := Command{
		Path: r.Temper, Dir: filepath.Dir(out), Limit: rewriteLimit,
		Args: []string{
			"temper", "optimize", in, "-o", out, "--json",
			"--all", "--blocks=shuffle", "--seed", strconv.FormatUint(r.Seed, 10), "--cold-blocks", cmp.Or(r.Cold, "copy"),
		},
	}.Observe(ctx)
	if err != nil {
		return summary, err
	}
	if got.Status != Success {
		return summary, Failure{got}
	}
	if err := json.Unmarshal([]byte(got.Stdout), &summary); err != nil {
		return summary, fmt.Errorf("temper's summary: %w", err)
	}
	if summary.Copied == 0 {
		return summary, errors.New("temper copied no function")
	}
	_, err = os.Stat(out)
	return summary, err
}

// CopyProgram makes an executable copy with no set-id bits. It replaces a link at to, and never writes through it.
func CopyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // only read
	if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.RemoveAll(to)); err != nil {
		return err
	}
	// A child that is forked meanwhile would hold the file open for writing, and then it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
