package pipeline

import (
	"context"
	"fmt"
	"math"

	"github.com/dustin/go-humanize/english"

	"github.com/temper-opt/temper/internal/present/oldcode"
	"github.com/temper-opt/temper/internal/present/report"
)

// measured is an optimized module, with where the profile's execution falls in it.
type measured struct {
	target    *Target
	gathered  *gathered
	rewritten *Rewritten
	analysis  *report.Analysis
}

// measure reads the rewritten file back, and sets the profile against it.
func measure(ctx context.Context, t *Target, g *gathered, r *Rewritten) (*measured, error) {
	in := &report.Input{
		GraphCache: t.GraphCache,
		Allowed:    t.Chosen,
		Profile:    g.counts,
		Quality:    g.quality,
		Written:    r.File,
		LeftOut:    r.LeftOut,
	}
	for _, c := range r.Copies {
		in.Copies = append(in.Copies, report.Copy{Graph: c.Graph, Counts: c.Counts, TakenBranches: c.TakenBranches})
	}
	analysis, err := report.Analyze(ctx, in)
	if err != nil {
		return nil, err
	}
	return &measured{t, g, r, analysis}, nil
}

// takenBranches counts the jumps within the copied functions.
func (m *measured) takenBranches() (taken report.Change) {
	for _, c := range m.rewritten.Copies {
		taken.After += c.TakenBranches
		if c.Counts == nil {
			continue
		}
		for edge, count := range c.Counts.Edges {
			taken.Before += count.Value * uint64(c.Graph.Edges[edge].Jumps)
		}
	}
	return taken
}

// Reach says how much of the execution the copies take over.
type Reach struct {
	// InCopies is their share of the executed instructions.
	InCopies float64
	// Sampled says that this is a share of all execution, and not only of what was counted.
	Sampled bool
	// InOldCode names the functions that run most in the old code.
	InOldCode []OldCode
}

func (m *measured) reach(evidence oldcode.Evidence) Reach {
	const most, leastShare = 5, 0.005
	program := m.target.Program
	copies := oldcode.Rewrite{Program: program, Profile: m.gathered.counts, Copies: m.rewritten.Copies}
	copies.LeftOut = m.rewritten.LeftOut
	estimate := oldcode.Measure(copies, evidence)
	r := Reach{InCopies: estimate.InCopies, Sampled: estimate.Sampled}
	for _, loss := range estimate.Losses {
		isSmall := loss.Share < leastShare && loss.Uncounted == 0
		if isSmall || len(r.InOldCode) == most {
			continue
		}
		name := "code outside any function"
		if loss.Function != nil {
			name = report.FunctionName(program, loss.Function)
		}
		r.InOldCode = append(r.InOldCode, OldCode{name, string(loss.Reason), loss.Share, loss.Uncounted})
	}
	return r
}

// OldCode is an [oldcode.Loss] whose function is named, so that it outlives the module.
type OldCode struct {
	Function  string
	Reason    string
	Share     float64
	Uncounted uint64
}

func (o OldCode) String() string {
	if o.Uncounted > 0 {
		times := english.Plural(int(min(o.Uncounted, math.MaxInt)), "time", "")
		return fmt.Sprintf("%s, %s (taken %s, and not counted from there on)", o.Function, o.Reason, times)
	}
	return fmt.Sprintf("%s, %s (%.1f%%)", o.Function, o.Reason, 100*o.Share)
}
