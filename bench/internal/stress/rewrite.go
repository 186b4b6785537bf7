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

// A Rewriter runs a temper command.
type Rewriter struct {
	Temper   string
	Seed     uint64
	Cold     string
	Counting bool
}

// A Failure is a run of temper that wrote nothing: a refusal, a failed verification or a crash.
type Failure struct{ Outcome }

func (f Failure) Error() string {
	// A panic gives its reason first.
	lines := strings.Split(strings.TrimSpace(f.Stderr), "\n")
	return fmt.Sprintf("temper ended with %s: %s", f.Status, strings.Join(lines[:min(len(lines), 12)], "\n"))
}

// Refuses reports whether temper declined its input with the given words. A failed verification has the same exit
// status as a refusal, but is a fault whatever else it says.
func (f Failure) Refuses(words string) bool {
	unverified := strings.Contains(f.Stderr, "failed verification")
	return f.Status == Failed && !unverified && strings.Contains(f.Stderr, words)
}

// Rewrite writes a shuffled version of in, or a counting copy if r asks for that.
func (r Rewriter) Rewrite(ctx context.Context, in, out string) (temper.Rewrite, error) {
	if r.Counting {
		return r.Instrument(ctx, in, out)
	}
	return r.Shuffle(ctx, in, out)
}

// Shuffle writes a version of in with every eligible function copied in a random block order.
func (r Rewriter) Shuffle(ctx context.Context, in, out string) (temper.Rewrite, error) {
	seed := strconv.FormatUint(r.Seed, 10)
	cold := cmp.Or(r.Cold, "copy")
	return r.write(ctx, "optimize", in, out, "--all", "--blocks=shuffle", "--seed", seed, "--cold-blocks", cold)
}

// Instrument writes a copy of in that adds to the file CountsOf(out) whenever it runs.
func (r Rewriter) Instrument(ctx context.Context, in, out string) (temper.Rewrite, error) {
	return r.write(ctx, "instrument", in, out, "--counts", CountsOf(out))
}

// CountsOf returns the path of a counting copy's counts.
func CountsOf(countingCopy string) string { return countingCopy + ".counts" }

// Optimize writes a version of in for a profile. Blocks that never ran stay in the original, so that a run unlike
// the training goes back and forth between old and new code.
func (r Rewriter) Optimize(ctx context.Context, in, out, profile string) (temper.Rewrite, error) {
	return r.write(ctx, "optimize", in, out, "--profile", profile, "--cold-blocks", "leave")
}

// write runs a command of temper's that writes a verified program, which must have a copied function.
func (r Rewriter) write(ctx context.Context, command, in, out string, flags ...string) (temper.Rewrite, error) {
	var summary temper.Rewrite
	if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
		return summary, err
	}
	args := append([]string{"temper", command, in, "-o", out, "--json"}, flags...)
	got, err := Command{Path: r.Temper, Args: args, Dir: filepath.Dir(out), Limit: rewriteLimit}.Observe(ctx)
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
