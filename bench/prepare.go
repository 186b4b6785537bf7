package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/bench/internal/harness"
)

// prepare builds the programs and inputs of the chosen workloads that the folder lacks.
func prepare(ctx context.Context, c config) error {
	var missing []string
	for _, w := range c.workloads {
		if _, err := os.Stat(filepath.Join(c.dir, w.lastPrepared())); err != nil {
			missing = append(missing, w.name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", harness.Module).Output()
	if err != nil {
		return fmt.Errorf("cannot find the workloads; run this in a checkout of Temper: %w", err)
	}
	log.Printf("preparing %s in %s", strings.Join(missing, ", "), c.dir)
	script := filepath.Join(strings.TrimSpace(string(root)), "bench", "workloads", "prepare")
	if _, err := execute(ctx, append([]string{script, c.dir}, missing...)); err != nil {
		return fmt.Errorf("%w\nbench/README.md lists the packages to install", err)
	}
	return nil
}

// lastPrepared names the file that the script writes last for a workload.
func (w workload) lastPrepared() string {
	if w.library != "" {
		return w.libraryInput
	}
	return w.name
}
