package main

import (
	"context"
	"time"

	"github.com/temper-opt/temper/bench/grade"
)

// A row holds one tool's figures on one form of a pair.
type row struct {
	pair, tool   string
	form         form
	original     float64 // taken branches
	fresh, stale outcome
	refused      bool // the stale profile gave no program
}

// An outcome is what came of one profile.
type outcome struct {
	grade.Figures
	match *match          // nil if the tool does not say
	walls []time.Duration // of the tool in each round, if it was timed
}

// A match gives shares of a profile's weight.
type match struct{ Exact, Inferred, Unmatched float64 }

func measurePair(ctx context.Context, c config, p pair) (rows []row, err error) {
	f := &folder{pair: p, config: c}
	if err := f.prepare(ctx); err != nil {
		return nil, err
	}
	for _, s := range []form{withSymbols, stripped} {
		if err := f.countPair(ctx, s); err != nil {
			return rows, err
		}
		if c.countOnly {
			continue
		}
		r, err := f.measureTemper(ctx, s)
		if err != nil {
			return rows, err
		}
		rows = append(rows, r)
	}
	if c.countOnly || !c.withBOLT || !p.native {
		return rows, nil
	}
	r, err := f.measureBOLT(ctx, rows[0].original)
	if err != nil {
		return rows, err
	}
	return append(rows, r), nil
}
