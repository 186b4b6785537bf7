package main

import (
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// usage is what a run cost. The memory is that of the largest process, for a tool that starts others.
type usage struct{ seconds, megabytes float64 }

func execute(argv ...string) (usage, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	began := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return usage{}, fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, output)
	}
	peakBytes := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	return usage{time.Since(began).Seconds(), float64(peakBytes) / 1e6}, nil
}

// job is one tool on one file.
type job struct {
	label              string
	argv               []string
	seconds, megabytes []float64
}

func (b bench) jobs(kind string, megabytes int) []*job {
	program, file, out := b.command[0], b.path(kind, megabytes), filepath.Join(b.scratch, "out.fdata")
	jobs := []*job{
		{label: "temper profile show", argv: []string{b.temper, "profile", "show", file}},
		{
			label: "temper profile convert",
			argv:  []string{b.temper, "profile", "convert", "--to", "fdata", "--binary", program, file, "-o", out},
		},
	}
	if megabytes != b.small {
		return jobs
	}
	peer := &job{label: "perf2bolt", argv: []string{b.perf2bolt, program, "-p", file, "-o", out}}
	if kind == plain {
		peer.argv = append(peer.argv, "-ba")
	}
	return append(jobs, peer)
}

func (b bench) measureAll() (string, error) {
	table := "| Recording | Size | Command | Wall time | Peak memory | perf2bolt's time over it |\n" +
		"|---|---|---|---|---|---|\n"
	for _, kind := range []string{plain, stacks} {
		for _, megabytes := range []int{b.small, b.large} {
			log.Printf("%s, %d MB", kind, megabytes)
			jobs := b.jobs(kind, megabytes)
			if err := takeTurns(jobs, b.runs); err != nil {
				return "", err
			}
			for _, j := range jobs {
				ratio := ""
				if peer := jobs[len(jobs)-1]; megabytes == b.small && j != peer {
					ratio = fmt.Sprintf("%.1f", median(peer.seconds)/median(j.seconds))
				}
				table += fmt.Sprintf("| %s | %d MB | `%s` | %.2f s | %.0f MB | %s |\n",
					kind, megabytes, j.label, median(j.seconds), median(j.megabytes), ratio)
			}
		}
	}
	return table, nil
}

func takeTurns(jobs []*job, runs int) error {
	for range runs {
		for _, j := range jobs {
			u, err := execute(j.argv...)
			if err != nil {
				return err
			}
			j.seconds = append(j.seconds, u.seconds)
			j.megabytes = append(j.megabytes, u.megabytes)
		}
	}
	return nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
