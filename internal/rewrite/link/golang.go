package link

import (
	"context"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/rewrite/plan"
)

// goTables holds the pc tables of a Go copy's fragments, for each run of code from one function.
// An empty fragment has none.
type goTables [plan.Areas][]*gotables.Fragment

// describeGo makes the pc tables of the Go copies. They need no addresses, and say how much room each fragment takes.
// The result is nil for a program with no Go code, and else has the indexes of copies.
func describeGo(ctx context.Context, program *lift.Program, copies []*emit.Copy) ([]goTables, error) {
	if program.Go == nil {
		return nil, nil
	}
	tables := make([]goTables, len(copies))
	err := program.Workers.Each(ctx, len(copies), func() func(int) error {
		describer := program.Go.NewDescriber()
		return func(i int) (err error) {
			c := copies[i]
			for area, f := range c.Fragments {
				if c.Function.Go == nil || len(f.Code) == 0 {
					continue
				}
				if tables[i][area], err = describer.DescribeRuns(f.Code, f.Spans); err != nil {
					return err
				}
			}
			return nil
		}
	})
	return tables, err
}

// goFragments returns the Go fragments with their addresses, copy by copy.
func (p *placement) goFragments() (fragments []*gotables.Fragment) {
	for i := range p.copies {
		c := &p.copies[i]
		for area, runs := range c.goTables {
			for _, tables := range runs {
				placed := *tables
				placed.Addr = c.addrs[area] + uint64(tables.Offset)
				fragments = append(fragments, &placed)
			}
		}
	}
	return fragments
}
