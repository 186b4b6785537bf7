package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/temper-opt/temper/bench/grade"
)

func (f *folder) measureBOLT(ctx context.Context, original float64) (row, error) {
	const fresh, stale = "out/bolt.fresh", "out/bolt.stale"
	r := row{pair: f.name, tool: "BOLT", original: original}
	bolt, err := findBOLT()
	if err != nil {
		return r, err
	}
	// BOLT does not change with this checkout, so earlier outputs are as good as new ones.
	if !isUpToDate(f.path(stale+".log"), f.path("new")) {
		if err := f.runBOLT(ctx, bolt, fresh, stale); err != nil {
			return r, err
		}
	}
	if r.fresh.Figures, err = f.gradeByCounting(ctx, fresh); err != nil {
		return r, err
	}
	r.stale.Figures, err = f.gradeByCounting(ctx, stale)
	return r, err
}

func findBOLT() (string, error) {
	path, err := exec.LookPath("llvm-bolt-22")
	if err != nil {
		return "", fmt.Errorf("%w; install bolt-22, or pass -bolt=false", err)
	}
	// BOLT looks for its run-time library near the path by which it was started.
	return filepath.EvalSymlinks(path)
}

// runBOLT optimizes the new build with its own profile, and with the old build's as YAML, which has block hashes.
func (f *folder) runBOLT(ctx context.Context, bolt, fresh, stale string) error {
	for _, build := range []string{"old", "new"} {
		log.Printf("%s: BOLT trains %s", f.name, build)
		countsFlag := "-instrumentation-file=" + f.path(partialCounts)
		if _, err := f.execute(ctx, bolt, build, "-o", countingCopy, "-instrument", countsFlag); err != nil {
			return err
		}
		if err := f.runCountingCopy(ctx, f.train, build+".fdata"); err != nil {
			return err
		}
	}
	log.Printf("%s: BOLT optimizes", f.name)
	_, err := f.execute(ctx, bolt, "old", "-o", os.DevNull, "-data=old.fdata", "-w=old.yaml", "-profile-format=yaml")
	if err != nil {
		return err
	}
	if err := f.optimizeWithBOLT(ctx, bolt, fresh, "-data=new.fdata"); err != nil {
		return err
	}
	return f.optimizeWithBOLT(ctx, bolt, stale, "-data=old.yaml", "-infer-stale-profile")
}

// optimizeWithBOLT writes out, and last what BOLT printed as out.log.
func (f *folder) optimizeWithBOLT(ctx context.Context, bolt, out string, profileFlags ...string) error {
	output, err := f.execute(ctx, append([]string{
		bolt, "new", "-o", out, "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort",
		"-split-functions", "-split-all-cold", "-split-eh", "-dyno-stats",
	}, profileFlags...)...)
	if err != nil {
		return err
	}
	return os.WriteFile(f.path(out+".log"), output, 0o644)
}

// gradeByCounting checks BOLT's output, and counts its branches with Temper's counting copy of it.
func (f *folder) gradeByCounting(ctx context.Context, program string) (grade.Figures, error) {
	if err := f.check(ctx, program); err != nil {
		return grade.Figures{}, err
	}
	counts := program + ".counts"
	if err := f.count(ctx, program, f.measure, counts); err != nil {
		return grade.Figures{}, err
	}
	truth, err := grade.ReadTruth(ctx, f.path(program), f.path(counts))
	return truth.Original(), err
}
