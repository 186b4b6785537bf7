// Package grade judges layouts and profiles by exact counts.
package grade

import (
	"context"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/match/attach"
)

// Truth holds the functions of a program that ran.
type Truth struct {
	program   *lift.Program
	functions []*function
	byLifted  map[*lift.Function]*function
}

// function is one that ran, with its exact counts.
type function struct {
	*lift.Graph
	counts *attach.Counts
}

func (f *function) count(block int32) float64 { return float64(f.counts.Blocks[block].Value) }

// entries returns how often the function was called.
func (f *function) entries() (calls float64) {
	for i, e := range f.Edges[:f.Blocks[0].FirstEdge] {
		if e.Kind == lift.Enter && e.To == 0 {
			calls += float64(f.counts.Edges[i].Value)
		}
	}
	return calls
}

// isIndirect reports whether the code leaves open where the call or jump at an address goes.
func (f *function) isIndirect(site uint64) bool {
	block, _ := f.BlockAtOrAfter(site)
	isDirect := func(call lift.Call) bool { return call.Addr == site && call.Target != 0 }
	return !slices.ContainsFunc(attach.CallsOf(f.Graph, block), isDirect)
}

// ReadRecords reads a profile in Temper's format, by function.
func ReadRecords(ctx context.Context, path string) (map[uint64][]*profile.Function, error) {
	file, err := load.File(ctx, load.NewSource(path))
	if err != nil {
		return nil, err
	}
	counted := file.Parts[0].Profile
	if counted == nil {
		return nil, fmt.Errorf("%s is not in Temper's format", path)
	}
	return counted.ByFunction(), nil
}

// ReadTruth puts exact counts on the graphs of the program at path.
func ReadTruth(ctx context.Context, path, exact string) (*Truth, error) {
	records, err := ReadRecords(ctx, exact)
	if err != nil {
		return nil, err
	}
	img, err := elfimage.Open(path)
	if err != nil {
		return nil, err
	}
	program, err := lift.Survey(ctx, parallel.NewBudget(0), img)
	if err != nil {
		return nil, err
	}
	var ran []*lift.Function
	for i := range program.Functions {
		if f := &program.Functions[i]; f.Skip == lift.Eligible && records[f.Addr] != nil {
			ran = append(ran, f)
		}
	}
	graphs, err := program.Graphs(ctx, ran, lift.ForLayout)
	truth := &Truth{program: program, byLifted: map[*lift.Function]*function{}}
	for _, g := range graphs {
		f := &function{g, attach.SameBuild(g, records[g.Function.Addr])}
		truth.functions = append(truth.functions, f)
		truth.byLifted[g.Function] = f
	}
	return truth, err
}
