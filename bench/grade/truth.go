// Package grade judges layouts and profiles by exact counts.
package grade

import (
	"context"
	"fmt"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/match/attach"
)

// Truth holds the functions of a program that ran.
type Truth []function

// function is one that ran, with its exact counts.
type function struct {
	*lift.Graph
	counts *attach.Counts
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
func ReadTruth(ctx context.Context, path, exact string) (Truth, error) {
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
	truth := make(Truth, len(graphs))
	for i, g := range graphs {
		truth[i] = function{g, attach.SameBuild(g, records[g.Function.Addr])}
	}
	return truth, err
}
