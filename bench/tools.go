package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/bench/internal/harness"
)

const (
	controlLabel = "control"
	temperLabel  = "Temper"
	boltLabel    = "BOLT"
)

// A tool is an optimizer, given by its two command lines.
type tool struct {
	label       string
	needsRelocs bool
	reusable    bool // it does not change with this checkout, so an earlier output is as good as a new one
	instrument  func(in, out, counts string) []string
	optimize    func(in, out, profile string) []string
}

func temper(path string) tool {
	return tool{
		label: temperLabel,
		instrument: func(in, out, counts string) []string {
			return []string{path, "instrument", in, "-o", out, "--counts", counts}
		},
		optimize: func(in, out, profile string) []string {
			return []string{path, "optimize", in, "-o", out, "--profile", profile}
		},
	}
}

func bolt(path string) tool {
	return tool{
		label: boltLabel, needsRelocs: true, reusable: true,
		instrument: func(in, out, counts string) []string {
			return []string{path, in, "-o", out, "-instrument", "-instrumentation-file=" + counts}
		},
		optimize: func(in, out, profile string) []string {
			return []string{
				path, in, "-o", out, "-data=" + profile, "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort",
				"-split-functions", "-split-all-cold", "-split-eh",
			}
		},
	}
}

func findTools(ctx context.Context, c config) ([]tool, error) {
	var tools []tool
	if c.withTemper {
		path, err := harness.FindTemper(ctx, c.temperPath, c.out)
		if err != nil {
			return nil, err
		}
		tools = append(tools, temper(path))
	}
	if c.withBOLT && slices.ContainsFunc(c.workloads, func(w workload) bool { return w.relocs }) {
		path, err := exec.LookPath("llvm-bolt-22")
		if err != nil {
			return nil, fmt.Errorf("%w; install bolt-22, or pass -tools temper", err)
		}
		// BOLT looks for its run-time library near the path by which it was started.
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
		tools = append(tools, bolt(path))
	}
	return tools, nil
}
