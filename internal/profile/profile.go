// Package profile is the one model of a profile. Each file format has a sub-package that reads into it.
package profile

import (
	"cmp"
	"math"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/portable"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// Outside stands for a block at the end of an edge that is not in the function.
const Outside = -1

// Profile says how often the code of one build ran.
type Profile struct {
	Program
	// Kind is that of the profile that the counts were made from.
	Kind Kind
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
	Basis  Basis
	Blocks []Block
	Edges  []Edge // by source, those from Outside first
	Calls  []Call
	// Targets says where its indirect calls and tail calls went, as far as that is known. See [SumTargets].
	Targets []Target
	// Signature is nil if the function can be used with its own build alone.
	Signature *Signature
}

// Basis says what a function's counts rest on. That of a sum is the lesser. The values are part of the stored format.
type Basis uint8

// The bases.
const (
	Measured  Basis = iota // counters or branch records, which inference has yet to repair
	Estimated              // samples
	Guessed                // too few samples to order the blocks by
)

// Block is a straight run of code. One of size zero stands for a jump table.
type Block struct {
	Addr         uint64
	Size, Instrs uint32
	Count        cfg.Count
}

// Edge is a transfer of control between blocks, which are named by their indexes.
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
		instrs += float64(float64(b.Count.Value) * float64(b.Instrs))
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
		into.Signature = cmp.Or(into.Signature, f.Signature)
		into.Basis = min(into.Basis, f.Basis)
		into.Targets = SumTargets(into.Targets, f.Targets)
		for j, b := range f.Blocks {
			into.Blocks[j].Count = Sum(into.Blocks[j].Count, b.Count)
		}
		for j, e := range f.Edges {
			into.Edges[j].Count = Sum(into.Edges[j].Count, e.Count)
		}
	}
}

// Executed returns how many instructions ran.
func (p *Profile) Executed() (instrs float64) {
	for i := range p.Functions {
		instrs += p.Functions[i].Executed()
	}
	return instrs
}

// ByFunction returns the records of each function, by its address.
func (p *Profile) ByFunction() map[uint64][]*Function {
	records := make(map[uint64][]*Function, len(p.Functions))
	for i := range p.Functions {
		f := &p.Functions[i]
		records[f.Addr] = append(records[f.Addr], f)
	}
	return records
}

// Scale multiplies every count. What ran keeps a positive one.
func (p *Profile) Scale(factor float64) {
	scale := func(c *cfg.Count) {
		if c.Value > 0 {
			c.Value = Whole(float64(c.Value) * factor)
		}
	}
	for _, f := range p.Functions {
		for i := range f.Blocks {
			scale(&f.Blocks[i].Count)
		}
		for i := range f.Edges {
			scale(&f.Edges[i].Count)
		}
		for i := range f.Targets {
			f.Targets[i].Count = Whole(float64(f.Targets[i].Count) * factor)
		}
	}
}

// Whole rounds the count of something that ran, so the result is at least 1.
func Whole(count float64) uint64 { return portable.Uint64(min(max(math.Round(count), 1), 0x1p63)) }

func (f *Function) sameShape(other *Function) bool {
	if len(f.Blocks) != len(other.Blocks) || len(f.Edges) != len(other.Edges) || len(f.Calls) != len(other.Calls) {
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
