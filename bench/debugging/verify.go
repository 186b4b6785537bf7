package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/temper-opt/temper/internal/testkit/dwarfcheck"
)

// llvm-dwarfdump 22 never ends if a call site lies in a lexical block, as many of GCC's do.
const verifyLimit = time.Minute

var errNoEnd = fmt.Errorf("llvm-dwarfdump does not end within %v", verifyLimit)

// verifyDWARF fails if llvm-dwarfdump finds more faults of any kind in the output than in the original.
func verifyDWARF(ctx context.Context, b build) error {
	before, err := findings(ctx, b.original, b.stage.path("original.json"))
	if errors.Is(err, errNoEnd) {
		fmt.Printf("## %s: llvm-dwarfdump --verify\nnot compared: on the original, %v\n\n", b.stage.name, err)
		return nil
	} else if err != nil {
		return err
	}
	after, err := findings(ctx, b.output, b.stage.path("output.json"))
	if err != nil {
		return err
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	fmt.Printf("## %s: llvm-dwarfdump --verify\n%d kinds of finding\n", b.stage.name, len(all))
	for _, kind := range slices.Sorted(maps.Keys(all)) {
		fmt.Printf("%s: %d in the original, %d in the output\n", kind, before[kind], after[kind])
		if after[kind] > before[kind] {
			err = errors.New("llvm-dwarfdump finds more in the output")
		}
	}
	fmt.Println()
	return err
}

// findings counts them by kind.
func findings(ctx context.Context, files dwarfcheck.Files, summaryPath string) (map[string]int, error) {
	path := cmp.Or(files.Debug, files.Program)
	ctx, cancel := context.WithTimeoutCause(ctx, verifyLimit, errNoEnd)
	defer cancel()
	// It fails if it finds anything, so only a missing summary shows that it has not done its work.
	runErr := exec.CommandContext(ctx, "llvm-dwarfdump-22", "--verify", "--error-display=quiet",
		"--verify-json="+summaryPath, path).Run()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	stored, err := os.ReadFile(summaryPath)
	if err != nil {
		return nil, fmt.Errorf("verifying %s: %w", path, errors.Join(runErr, err))
	}
	var summary struct {
		Categories map[string]struct{ Count int } `json:"error-categories"`
	}
	if err := json.Unmarshal(stored, &summary); err != nil {
		return nil, fmt.Errorf("verifying %s: %w", path, err)
	}
	counts := map[string]int{}
	for kind, category := range summary.Categories {
		counts[kind] = category.Count
	}
	return counts, nil
}
