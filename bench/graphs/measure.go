package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/present/graphfile"
)

type result struct {
	graph *cfg.Graph
	order []int
}

// outcome is what one library made of one file, with the grader's figures.
type outcome struct {
	Invalid              int
	Cost, Overlap, Score float64

	milliseconds float64
	results      []result
}

func execute(input []byte, name string, args ...string) (stdout []byte, stderr string, err error) {
	var messages strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &messages
	if stdout, err = cmd.Output(); err != nil {
		err = fmt.Errorf("%s: %w: %s", name, err, messages.String())
	}
	return stdout, messages.String(), err
}

func (b bench) path(name string) string { return filepath.Join(b.scratch, "peers", name) }

func (b bench) buildPeer() error {
	flags, _, err := execute(nil, "llvm-config-22", "--cxxflags", "--ldflags", "--libs")
	if err = cmp.Or(err, os.CopyFS(b.scratch, peers)); err == nil {
		args := append([]string{"-O2", b.path("peer.cpp"), "-o", b.path("peer")}, strings.Fields(string(flags))...)
		_, _, err = execute(nil, "clang++-22", args...)
	}
	return err
}

// measure runs the two libraries in turn, and keeps the best time of each.
func (b bench) measure(set string, j job) (ours, llvm outcome, err error) {
	given, exact := filepath.Join(b.data, set+"."+j.kind+".jsonl.gz"), filepath.Join(b.data, set+".exact.jsonl.gz")
	records, graphs, err := readGraphs(given)
	if err != nil {
		return ours, llvm, err
	}
	input, err := encode(records, graphs)
	var peerOutput []byte
	ours.milliseconds, llvm.milliseconds = math.Inf(1), math.Inf(1)
	for run := 0; run < b.runs && err == nil; run++ {
		var seconds string
		if peerOutput, seconds, err = execute(input, b.path("peer"), j.peerMode); err == nil {
			var took float64
			took, err = strconv.ParseFloat(strings.TrimSpace(seconds), 64)
			llvm.milliseconds, err = min(llvm.milliseconds, 1000*took), cmp.Or(err, ours.time(graphs, j))
		}
	}
	output, encodeErr := encode(records, ours.results)
	if err = cmp.Or(err, encodeErr); err == nil {
		err = cmp.Or(
			b.grade(&ours, j, given, exact, output),
			b.grade(&llvm, j, given, exact, peerOutput),
			llvm.readOrders(peerOutput),
		)
	}
	return ours, llvm, err
}

func readGraphs(path string) (records []graphfile.Record, graphs []result, err error) {
	file, err := os.ReadFile(path)
	if err == nil {
		records, err = graphfile.Read(bytes.NewReader(file))
	}
	graphs = make([]result, len(records))
	for i := 0; i < len(records) && err == nil; i++ {
		graphs[i].graph, err = records[i].Graph()
	}
	return records, graphs, err
}

// time runs the job on fresh copies of the graphs. The collector's work for it counts, as it has no core of its own.
func (o *outcome) time(graphs []result, j job) (err error) {
	o.results = make([]result, len(graphs))
	for i, given := range graphs {
		o.results[i].graph = &cfg.Graph{
			Name:   given.graph.Name,
			Blocks: slices.Clone(given.graph.Blocks),
			Edges:  slices.Clone(given.graph.Edges),
		}
	}
	runtime.GC()
	start := time.Now()
	for i := 0; i < len(graphs) && err == nil; i++ {
		o.results[i].order, err = j.run(o.results[i].graph)
	}
	o.milliseconds = min(o.milliseconds, 1000*time.Since(start).Seconds())
	return err
}

func encode(records []graphfile.Record, results []result) (lines []byte, err error) {
	for i, r := range results {
		line, err := r.graph.MarshalJSON()
		if r.order != nil {
			line, err = records[i].With(graphfile.OfGraph("order", r.order))
		}
		if err != nil {
			return nil, err
		}
		lines = append(append(lines, bytes.TrimSpace(line)...), '\n')
	}
	return lines, nil
}

func (o *outcome) readOrders(lines []byte) error {
	for line := range bytes.Lines(lines) {
		var r struct{ Order []int }
		if err := json.Unmarshal(line, &r); err != nil {
			return err
		}
		o.results = append(o.results, result{order: r.Order})
	}
	return nil
}

func (b bench) grade(o *outcome, j job, given, exact string, output []byte) error {
	args := []string{b.path("grade"), "order", given, "/dev/stdin"}
	if j.costs != "" {
		args = []string{b.path("grade"), "flow", j.costs, given, "/dev/stdin", exact}
	}
	figures, _, err := execute(output, "python3", args...)
	if err != nil {
		return err
	}
	return json.Unmarshal(figures, o)
}
