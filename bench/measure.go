package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/run/compare"
)

// A measurement holds the figures of one workload.
type measurement struct {
	name      string
	timings   []timing
	starts    []timing   // none unless the workload has a start command
	costs     []toolCost // none under -quick
	omissions []omission
}

// A variant is a file to time against the original.
type variant struct {
	label, path string
	source      string // the file that it was made from
}

// An omission is a variant of BOLT's that could not be made, or that behaves unlike the original.
type omission struct {
	label string
	cause error
}

type timing struct {
	label            string
	size, sourceSize uint64
	result           compare.Result
}

type toolCost struct {
	label                    string
	instrument, optimize     usage
	countingRun, parallelRun compare.Ratio // the latter is zero unless the workload has a parallel command
	sameBytes                bool
	sizeIn, sizeOut          uint64
}

func measure(ctx context.Context, c config, w workload, tools []tool) (measurement, error) {
	m := measurement{name: w.name}
	var builds []build
	for _, t := range tools {
		if t.needsRelocs && !w.relocs {
			continue
		}
		b, err := runBuild(ctx, c, w, t)
		if err == nil {
			builds = append(builds, b)
		} else if err := m.omit(ctx, t.label, err); err != nil {
			return m, err
		}
	}
	variants, err := m.gatherVariants(ctx, c, w, builds)
	if err != nil {
		return m, err
	}
	if !c.quick && len(builds) > 0 {
		if m.costs, err = measureCosts(ctx, c, w, builds); err != nil {
			return m, err
		}
	}
	log.Printf("%s: timing %d rounds", w.name, c.rounds)
	if variants, err = m.timeSoundVariants(ctx, c, w, variants); err != nil {
		return m, err
	}
	if w.start != "" {
		m.starts, err = timeVariants(ctx, c, w, variants, onOneCore(w.start, c.rounds))
	}
	return m, err
}

// omit notes the failure of one of BOLT's variants. It returns any other failure, which ends the measurement.
func (m *measurement) omit(ctx context.Context, label string, cause error) error {
	if !isBOLT(label) || ctx.Err() != nil {
		return cause
	}
	log.Printf("%s: leaving out %s: %v", m.name, label, cause)
	m.omissions = append(m.omissions, omission{label, cause})
	return nil
}

// gatherVariants lists the control, the tools' outputs and the extras, which it builds if need be.
func (m *measurement) gatherVariants(ctx context.Context, c config, w workload, builds []build) ([]variant, error) {
	original := w.program(c.dir).Path
	variants := []variant{{controlLabel, original, original}}
	for _, b := range builds {
		variants = append(variants, variant{b.tool.label, b.optimized, b.input})
		for _, e := range tuningsOf(c, w, b.tool) {
			v, err := tune(ctx, c, w, b, e)
			if err == nil {
				variants = append(variants, v)
			} else if err := m.omit(ctx, e.label, err); err != nil {
				return nil, err
			}
		}
	}
	for _, e := range c.extras {
		if e.flags == nil {
			variants = append(variants, variant{e.label, strings.ReplaceAll(e.path, "{}", w.name), original})
		}
	}
	return variants, nil
}

// tuningsOf lists the variants that a tool writes with more flags.
func tuningsOf(c config, w workload, t tool) []extra {
	switch {
	case t.tunings != nil:
		return t.tunings(w)
	case t.label == temperLabel:
		return slices.DeleteFunc(slices.Clone(c.extras), func(e extra) bool { return e.flags == nil })
	}
	return nil
}

// tune optimizes again from a build's profile, with more flags.
func tune(ctx context.Context, c config, w workload, b build, e extra) (variant, error) {
	v := variant{e.label, filepath.Join(c.out, w.name, "variant-"+e.label), b.input}
	if c.quick && b.tool.reusable && isUpToDate(v.path, b.profile) {
		return v, nil
	}
	log.Printf("%s: %s optimizes for %s", w.name, b.tool.label, e.label)
	_, _, err := rewrite(ctx, append(b.tool.optimize(b.input, v.path, b.profile), e.flags...), v.path, 1)
	return v, err
}

// timeSoundVariants starts again without any variant of BOLT's that misbehaves. It returns those that are left.
func (m *measurement) timeSoundVariants(
	ctx context.Context, c config, w workload, variants []variant,
) (_ []variant, err error) {
	for {
		m.timings, err = timeVariants(ctx, c, w, variants, onOneCore(w.measure, c.rounds))
		difference, differs := errors.AsType[*compare.DifferenceError](err)
		wrong := slices.IndexFunc(variants, func(v variant) bool { return differs && v.path == difference.Other })
		if wrong < 0 {
			return variants, err
		}
		if err := m.omit(ctx, variants[wrong].label, err); err != nil {
			return nil, err
		}
		variants = slices.Delete(variants, wrong, wrong+1)
	}
}

// measureCosts times the counting copies on the training input, and collects what the builds cost.
func measureCosts(ctx context.Context, c config, w workload, builds []build) ([]toolCost, error) {
	log.Printf("%s: timing the counting copies", w.name)
	var copies []variant
	for _, b := range builds {
		copies = append(copies, variant{b.tool.label, b.counting, b.input})
	}
	timings, err := timeVariants(ctx, c, w, copies, onOneCore(w.train, compare.MinRounds))
	if err != nil {
		return nil, err
	}
	parallel := make([]timing, len(builds))
	if w.parallel != "" {
		onAllCores := compare.Options{Commands: []string{w.parallel}, Rounds: compare.MinRounds}
		if parallel, err = timeVariants(ctx, c, w, copies, onAllCores); err != nil {
			return nil, err
		}
	}
	costs := make([]toolCost, len(builds))
	for i, b := range builds {
		costs[i] = toolCost{
			label: b.tool.label, instrument: b.instrumentUsage, optimize: b.optimizeUsage,
			countingRun: timings[i].result.CPUTime, parallelRun: parallel[i].result.CPUTime,
			sameBytes: b.sameBytes, sizeIn: timings[i].sourceSize,
		}
		if costs[i].sizeOut, err = fileSize(b.optimized); err != nil {
			return nil, err
		}
	}
	return costs, nil
}

func onOneCore(command string, rounds int) compare.Options {
	return compare.Options{Commands: []string{command}, Rounds: rounds, Pin: true}
}

func timeVariants(
	ctx context.Context, c config, w workload, variants []variant, opts compare.Options,
) (_ []timing, err error) {
	timings := make([]timing, len(variants))
	paths := make([]string, len(variants))
	for i, v := range variants {
		timings[i].label, paths[i] = v.label, v.path
		if timings[i].size, err = fileSize(v.path); err != nil {
			return nil, err
		}
		if timings[i].sourceSize, err = fileSize(v.source); err != nil {
			return nil, err
		}
	}
	opts.Dir, opts.Rewritten = c.dir, true
	results, err := compare.Variants(ctx, w.program(c.dir), paths, opts)
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		if result.Output != compare.OutputSame {
			const format = "the original's output varies under %q, so the variants cannot be checked"
			return nil, fmt.Errorf(format, opts.Commands[0])
		}
		timings[i].result = result
	}
	return timings, nil
}

func fileSize(path string) (uint64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return uint64(info.Size()), nil
}
