package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/run/compare"
)

// A measurement holds the figures of one workload.
type measurement struct {
	name    string
	timings []timing
	costs   []toolCost // none under -quick
}

// A variant is a file to time against the original.
type variant struct{ label, path string }

type timing struct {
	label  string
	size   uint64
	result compare.Result
}

type toolCost struct {
	label                string
	instrument, optimize usage
	countingRun          compare.Ratio
	sameBytes            bool
	sizeIn, sizeOut      uint64
}

func measure(ctx context.Context, c config, w workload, tools []tool) (measurement, error) {
	m := measurement{name: w.name}
	var builds []build
	for _, t := range tools {
		if t.needsRelocs && !w.relocs {
			continue
		}
		b, err := runBuild(ctx, c, w, t)
		if err != nil {
			return m, err
		}
		builds = append(builds, b)
	}
	variants, err := gatherVariants(ctx, c, w, builds)
	if err != nil {
		return m, err
	}
	if !c.quick && len(builds) > 0 {
		if m.costs, err = measureCosts(ctx, c, w, builds); err != nil {
			return m, err
		}
	}
	log.Printf("%s: timing %d rounds", w.name, c.rounds)
	m.timings, err = timeVariants(ctx, c, w, variants, w.measure, c.rounds)
	return m, err
}

// gatherVariants lists the control, the tools' outputs and the extras, which it builds if need be.
func gatherVariants(ctx context.Context, c config, w workload, builds []build) ([]variant, error) {
	variants := []variant{{controlLabel, w.program(c.dir).Path}}
	var own build
	for _, b := range builds {
		variants = append(variants, variant{b.tool.label, b.optimized})
		if b.tool.label == temperLabel {
			own = b
		}
	}
	for _, e := range c.extras {
		path := strings.ReplaceAll(e.path, "{}", w.name)
		if e.flags != nil {
			log.Printf("%s: %s optimizes for %s", w.name, temperLabel, e.label)
			path = filepath.Join(c.out, w.name, "variant-"+e.label)
			if _, err := execute(ctx, append(own.tool.optimize(own.input, path, own.profile), e.flags...)); err != nil {
				return nil, err
			}
		}
		variants = append(variants, variant{e.label, path})
	}
	return variants, nil
}

// measureCosts times the counting copies on the training input, and collects what the builds cost.
func measureCosts(ctx context.Context, c config, w workload, builds []build) ([]toolCost, error) {
	log.Printf("%s: timing the counting copies", w.name)
	var copies []variant
	for _, b := range builds {
		copies = append(copies, variant{b.tool.label, b.counting})
	}
	timings, err := timeVariants(ctx, c, w, copies, w.train, compare.MinRounds)
	if err != nil {
		return nil, err
	}
	costs := make([]toolCost, len(builds))
	for i, b := range builds {
		costs[i] = toolCost{
			label: b.tool.label, instrument: b.instrumentUsage, optimize: b.optimizeUsage,
			countingRun: timings[i].result.CPUTime, sameBytes: b.sameBytes,
		}
		if costs[i].sizeIn, err = fileSize(b.input); err != nil {
			return nil, err
		}
		if costs[i].sizeOut, err = fileSize(b.optimized); err != nil {
			return nil, err
		}
	}
	return costs, nil
}

func timeVariants(
	ctx context.Context, c config, w workload, variants []variant, command string, rounds int,
) ([]timing, error) {
	timings := make([]timing, len(variants))
	paths := make([]string, len(variants))
	for i, v := range variants {
		size, err := fileSize(v.path)
		if err != nil {
			return nil, err
		}
		timings[i], paths[i] = timing{label: v.label, size: size}, v.path
	}
	opts := compare.Options{Commands: []string{command}, Rounds: rounds, Dir: c.dir, Pin: true, Rewritten: true}
	results, err := compare.Variants(ctx, w.program(c.dir), paths, opts)
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		if result.Output != compare.OutputSame {
			return nil, fmt.Errorf("the original's output varies under %q, so the variants cannot be checked", command)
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
