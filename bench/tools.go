package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/bench/internal/harness"
)

const (
	controlLabel = "control"
	temperLabel  = "Temper"
	earlierLabel = "earlier"
	boltLabel    = "BOLT"
)

func isBOLT(label string) bool { return label == boltLabel || strings.HasPrefix(label, boltLabel+"-") }

// A tool is an optimizer, given by its two command lines.
type tool struct {
	label       string
	needsRelocs bool
	reusable    bool // it does not change with this checkout, so an earlier output is as good as a new one
	instrument  func(in, out, counts string) []string
	optimize    func(in, out, profile string) []string
	// tunings lists the further variants that are made from the same profile.
	tunings func(workload) []extra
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
		label: boltLabel, needsRelocs: true, reusable: true, tunings: boltTunings,
		instrument: func(in, out, counts string) []string {
			return []string{path, in, "-o", out, "-instrument", "-instrumentation-file=" + counts}
		},
		optimize: func(in, out, profile string) []string {
			return append([]string{path, in, "-o", out, "-data=" + profile}, harness.BOLTFlags()...)
		},
	}
}

// boltTunings adds promotion of indirect calls, and inlining with and without a limit on the callee's size.
// BOLT's default limit is so low that it removes next to no calls.
func boltTunings(w workload) []extra {
	common := "-indirect-call-promotion=calls -icp-calls-topn=2 -inline-ap "
	if !w.fixedAddress { // BOLT needs a DT_FLAGS or DT_FLAGS_1 entry to switch lazy binding off, and only a PIE has one
		common += "-plt=hot "
	}
	small := "-inline-small-functions -inline-small-functions-bytes=64"
	return []extra{
		{label: boltLabel + "-small", flags: strings.Fields(common + small)},
		{label: boltLabel + "-all", flags: strings.Fields(common + "-inline-all")},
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
	if c.earlierPath != "" {
		path, err := harness.FindTemper(ctx, c.earlierPath, c.out)
		if err != nil {
			return nil, err
		}
		earlier := temper(path)
		earlier.label = earlierLabel
		tools = append(tools, earlier)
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
