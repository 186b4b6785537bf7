package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/present/graphfile"
	"github.com/temper-opt/temper/layout"
)

const graphHelp = "" +
	`Run the graph algorithms on control-flow graphs in JSON Lines, plain or gzipped, from FILE or standard input:

  {"name":"f","blocks":[{"size":12,"count":100},{"size":4}],"edges":[{"from":0,"to":1}]}

A result repeats its input with some fields set, so the commands can be piped together.`

func graphCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "graph infer|freq|cold|layout|dot [FILE]",
		Short:   "Run the graph algorithms on control-flow graphs in JSON Lines",
		Long:    graphHelp,
		Example: "  temper graph infer sampled.jsonl | temper graph layout",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("graph needs one of infer, freq, cold, layout and dot")
		},
	}
	command.AddCommand(inferCommand(), freqCommand(), coldCommand(), layoutCommand(), dotCommand())
	return command
}

func inferCommand() *cobra.Command {
	command := graphFilter("infer", "Set every count, repairing those that are given", "--costs sample sampled.jsonl")
	flags := addInferenceFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		opts, err := flags.options()
		if err != nil {
			return err
		}
		return eachGraph(command, args, func(r graphfile.Record, g *cfg.Graph) ([]byte, error) {
			if err := infer.Counts(g, opts); err != nil {
				return nil, err
			}
			blocks, edges := make([]uint64, len(g.Blocks)), make([]uint64, len(g.Edges))
			for i, b := range g.Blocks {
				blocks[i] = b.Count.Value
			}
			for i, e := range g.Edges {
				edges[i] = e.Count.Value
			}
			return r.With(graphfile.OfBlocks("count", blocks), graphfile.OfEdges("count", edges))
		})
	}
	return command
}

func freqCommand() *cobra.Command {
	const short = "Set each block's frequency, from probabilities, counts or heuristics"
	command := graphFilter("freq", short, "graphs.jsonl")
	command.RunE = func(command *cobra.Command, args []string) error {
		return eachGraph(command, args, func(r graphfile.Record, g *cfg.Graph) ([]byte, error) {
			frequencies, err := freq.Frequencies(g)
			if err != nil {
				return nil, err
			}
			return r.With(graphfile.OfBlocks("freq", frequencies))
		})
	}
	return command
}

func coldCommand() *cobra.Command {
	var opts freq.ColdOptions
	command := graphFilter("cold", "Say of each block whether it is cold", "--zero-count optimistic graphs.jsonl")
	command.Flags().Float64Var(&opts.Threshold, "threshold", freq.DefaultThreshold,
		"an edge is cold under this `SHARE` of its likeliest sibling's count")
	addChoice(command, "zero-count", &opts.ZeroCount, freq.ZeroCounts(),
		"how to read a branch whose counts are zero or missing")
	command.RunE = func(command *cobra.Command, args []string) error {
		if !(opts.Threshold > 0 && opts.Threshold <= 1) {
			const advice = "give a share above 0 and up to 1, such as 0.03 for 3%"
			return fmt.Errorf("--threshold is %v; %s", opts.Threshold, advice)
		}
		return eachGraph(command, args, func(r graphfile.Record, g *cfg.Graph) ([]byte, error) {
			cold, err := freq.Cold(g, opts)
			if err != nil {
				return nil, err
			}
			return r.With(graphfile.OfBlocks("cold", cold))
		})
	}
	return command
}

func layoutCommand() *cobra.Command {
	var opts layout.BlockOptions
	var printClusters bool
	const example = "--blocks normal --clustering min-branch graphs.jsonl"
	command := graphFilter("layout", "Order the blocks, and score the order", example)
	addBlockFlags(command, &opts.Order, &opts.Clustering, &opts.Seed)
	command.Flags().BoolVar(&printClusters, "print-clusters", false,
		`also set "clusters" to the chains of blocks that fall through`)
	command.RunE = func(command *cobra.Command, args []string) error {
		var tooLarge atomic.Int64
		err := eachGraph(command, args, func(r graphfile.Record, g *cfg.Graph) ([]byte, error) {
			order, err := layout.Blocks(g, opts)
			if err != nil {
				return nil, err
			}
			fields := []graphfile.Field{
				graphfile.OfGraph("order", order),
				graphfile.OfGraph("score", layout.Score(g, order)),
				graphfile.OfGraph("fallthrough", layout.FallThrough(g, order)),
			}
			if printClusters {
				fields = append(fields, graphfile.OfGraph("clusters", layout.Chains(g, order)))
			}
			if used := opts.OrderFor(g); used != opts.Order {
				tooLarge.Add(1)
				fields = append(fields, graphfile.OfGraph("fallback", string(used)))
			}
			return r.With(fields...)
		})
		if n := tooLarge.Load(); n > 0 && err == nil {
			const format = `ext-tsp stands in for optimal in %d of the graphs, ` +
				`which have more than %d hot blocks and get "fallback"`
			warn(fmt.Sprintf(format, n, layout.MaxOptimalBlocks))
		}
		return err
	}
	return command
}

func dotCommand() *cobra.Command {
	const example = "graph.jsonl | dot -Tsvg > graph.svg"
	command := graphFilter("dot", "Draw each graph with its counts, for Graphviz", example)
	command.RunE = func(command *cobra.Command, args []string) error {
		return eachGraph(command, args, func(_ graphfile.Record, g *cfg.Graph) ([]byte, error) {
			var text bytes.Buffer
			err := g.WriteDOT(&text)
			return text.Bytes(), err
		})
	}
	return command
}

func graphFilter(name, short, example string) *cobra.Command {
	command := &cobra.Command{
		Use:     name + " [FILE]",
		Short:   short,
		Example: "  temper graph " + name + " " + example,
		Args:    cobra.MaximumNArgs(1),
	}
	command.Flags().SortFlags = false
	return command
}

// graphWork returns the text to print for one graph.
type graphWork func(graphfile.Record, *cfg.Graph) ([]byte, error)

// eachGraph prints what work makes of each graph of the input, or nothing if it fails on any.
func eachGraph(command *cobra.Command, args []string, work graphWork) error {
	name, records, err := readGraphs(command, args)
	if err != nil {
		return failure{err}
	}
	results, errs := make([][]byte, len(records)), make([]error, len(records))
	err = parallel.NewBudget(0).Each(command.Context(), len(records), func() func(int) error {
		return func(i int) error {
			g, err := records[i].Graph()
			if err == nil {
				results[i], err = work(records[i], g)
			}
			if err != nil { // kept, so that the first in the file is the one that is reported
				errs[i] = fmt.Errorf("%s, line %d: %w", name, records[i].Line, err)
			}
			return nil
		}
	})
	err = cmp.Or(err, cmp.Or(errs...))
	if err == nil {
		out := bufio.NewWriter(os.Stdout)
		for _, result := range results {
			_, _ = out.Write(result) // Flush returns the first error
		}
		err = out.Flush()
	}
	if err != nil {
		return failure{err}
	}
	return nil
}

func readGraphs(command *cobra.Command, args []string) (name string, records []graphfile.Record, err error) {
	name, file := "standard input", os.Stdin
	if len(args) > 0 && args[0] != "-" {
		if file, err = os.Open(args[0]); err != nil {
			return "", nil, err
		}
		defer file.Close() //nolint:errcheck // only read
		name = args[0]
	}
	read := func() ([]graphfile.Record, error) { return graphfile.Read(file) }
	records, err = interruptibly(command.Context(), read)
	if err != nil {
		return name, nil, fmt.Errorf("%s: %w", name, err)
	}
	return name, records, nil
}
