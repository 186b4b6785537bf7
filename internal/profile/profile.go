// Package profile is the one model of a profile. Each file format has a sub-package that reads into it.
package profile

import (
	"math"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/elfimage"
)

// Outside stands for a block at the end of an edge that is not in the function.
const Outside = -1

// Profile says how often the code of one build ran.
type Profile struct {
	Program
	// Functions holds those that ran. One may stand more than once, and then its counts add up.
	Functions []Function
}

// Program names the build that a profile is for.
type Program struct {
	Name    string
	Build   elfimage.Fingerprint
	BuildID []byte
}

// Function is the graph of one function with its counts.
type Function struct {
	Addr   uint64
	Name   string // empty if it has no symbol
	Blocks []Block
	Edges  []Edge // by source, those from Outside first
	Calls  []Call
}

// Block is a straight run of code. One of size zero stands for a jump table.
type Block struct {
	Addr         uint64
	Size, Instrs uint32
	Count        cfg.Count
}

// Edge is a way between blocks, named by their indexes.
type Edge struct {
	From, To int32
	Target   uint64 // where an edge to Outside goes
	Count    cfg.Count
}

// Call is a call instruction, which runs as often as its block. Target is zero for an indirect one.
type Call struct {
	Addr, Target uint64
	Block        int32
}

// Executed returns how many instructions of the function ran.
func (f *Function) Executed() (instrs float64) {
	for _, b := range f.Blocks {
		instrs += float64(b.Count.Value) * float64(b.Instrs)
	}
	return instrs
}

// Sum adds two counts. What is known to have run stays known, and a zero is known only if both are.
func Sum(a, b cfg.Count) cfg.Count {
	value := a.Value + min(b.Value, math.MaxUint64-a.Value)
	return cfg.Count{Value: value, Known: value > 0 || a.Known && b.Known}
}

// Add adds the counts of another profile of the same build.
func (p *Profile) Add(other *Profile) {
	at := make(map[uint64]int, len(p.Functions))
	for i := range p.Functions {
		at[p.Functions[i].Addr] = i
	}
	for _, f := range other.Functions {
		i, ok := at[f.Addr]
		if !ok || !p.Functions[i].sameShape(&f) {
			p.Functions = append(p.Functions, f)
			continue
		}
		into := &p.Functions[i]
		for j, b := range f.Blocks {
			into.Blocks[j].Count = Sum(into.Blocks[j].Count, b.Count)
		}
		for j, e := range f.Edges {
			into.Edges[j].Count = Sum(into.Edges[j].Count, e.Count)
		}
	}
}

func (f *Function) sameShape(other *Function) bool {
	if len(f.Blocks) != len(other.Blocks) || len(f.Edges) != len(other.Edges) {
		return false
	}
	for i, b := range f.Blocks {
		if b.Addr != other.Blocks[i].Addr {
			return false
		}
	}
	for i, e := range f.Edges {
		if e.From != other.Edges[i].From || e.To != other.Edges[i].To {
			return false
		}
	}
	return true
}
