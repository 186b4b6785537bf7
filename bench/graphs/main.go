// Graphs measures the graph packages beside LLVM's inference and layout, and prints Markdown tables.
package main

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/layout"
)

//go:embed peers
var peers embed.FS

// bench holds the settings, and the folder with the peer, the grader and their files.
type bench struct {
	data, scratch string
	runs          int
}

// job is one algorithm on one kind of file.
type job struct {
	kind, peerMode string
	costs          string // the grader's name of the table; empty for a layout
	auto           bool   // the default estimator, which does not aim at that table
	run            func(*cfg.Graph) (order []int, err error)
}

func flow(opts infer.FlowOptions) func(*cfg.Graph) ([]int, error) {
	return func(g *cfg.Graph) ([]int, error) { return nil, infer.Flow(g, opts) }
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.data, "data", "",
		"the `folder` with NAME.exact, NAME.sampled and NAME.partial, each as .jsonl.gz")
	flag.IntVar(&b.runs, "runs", 20, "take the best of this many runs")
	flag.Parse()
	runtime.GOMAXPROCS(1)
	if err := b.measureAll(); err != nil {
		log.Fatal(err)
	}
}

func (b bench) measureAll() (err error) {
	sets, _ := filepath.Glob(filepath.Join(b.data, "*.exact.jsonl.gz"))
	if len(sets) == 0 || b.runs < 1 {
		return errors.New("give -data a folder with graphs, and -runs a positive number")
	}
	if b.scratch, err = os.MkdirTemp("", "temper-graphs-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	if err := b.buildPeer(); err != nil {
		return err
	}
	flows := "| Set | Counts | Invalid | Cost over LLVM's | Overlap | LLVM's | Time | LLVM's | Speed-up |\n" +
		"|---|---|---|---|---|---|---|---|---|\n"
	orders := "| Set | Invalid | Score over LLVM's | Time | LLVM's " +
		"| Small functions | Gap to the optimum | LLVM's |\n" +
		"|---|---|---|---|---|---|---|---|\n"
	for _, set := range sets {
		set = strings.TrimSuffix(filepath.Base(set), ".exact.jsonl.gz")
		for _, j := range []job{
			{"sampled", "infer-sample", "sample", false, flow(infer.FlowOptions{Costs: infer.SampleCosts()})},
			{"sampled", "infer-sample", "sample", true, flow(infer.FlowOptions{})},
			{
				"partial", "infer-stale", "stale", false,
				flow(infer.FlowOptions{Costs: infer.StaleCosts(), NoRebalance: true}),
			},
			{
				"exact", "ext-tsp", "", false,
				func(g *cfg.Graph) ([]int, error) { return layout.Blocks(g, layout.BlockOptions{}) },
			},
		} {
			log.Printf("%s.%s", set, j.kind)
			ours, llvm, err := b.measure(set, j)
			if err != nil {
				return err
			}
			if j.auto {
				j.kind += ", auto"
			}
			if j.costs != "" {
				flows += fmt.Sprintf("| %s | %s | %d | %.4f | %.4f | %.4f | %.1f ms | %.1f ms | %.1f |\n",
					set, j.kind, ours.Invalid, ours.Cost/llvm.Cost, ours.Overlap, llvm.Overlap,
					ours.milliseconds, llvm.milliseconds, llvm.milliseconds/ours.milliseconds)
				continue
			}
			small, ourGap, llvmGap := gaps(ours.results, llvm.results)
			orders += fmt.Sprintf("| %s | %d | %+.4f%% | %.1f ms | %.1f ms | %d | %.4f%% | %.4f%% |\n",
				set, ours.Invalid, 100*(ours.Score/llvm.Score-1), ours.milliseconds, llvm.milliseconds,
				small, 100*ourGap, 100*llvmGap)
		}
	}
	_, err = fmt.Print(flows, "\n", orders)
	return err
}
