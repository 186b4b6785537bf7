// Package lift turns a program's bytes into functions, blocks, calls and jump tables.
//
// Survey reads all the code once and keeps only what the safety rules need.
// Graphs then builds the control-flow graphs of the functions that are to be copied.
package lift

import (
	"fmt"
	"iter"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// Program is what the survey found.
type Program struct {
	Image     *elfimage.Image
	Arch      *isa.Arch // the image's
	Frames    *unwind.Frames
	Go        *gotables.Module // nil if it has no Go code
	GoQueries gotables.Queries // empty unless they can be given adapters
	Functions []Function       // by address
	// WithoutFDE counts the functions that have a symbol but no FDE. They are not in Functions.
	WithoutFDE int
	// Workers is the budget that the survey was given. The later stages that take the program share it.
	Workers *parallel.Budget

	parts      []part // by address
	partStarts startIndex
	names      []string // of each part, where known
	got        *elfimage.Section
	end        uint64 // of the loaded memory
	code       []*elfimage.Section

	starts   addressSet // instructions within parts
	targets  addressSet // whatever anything may refer to, in code or data
	pointers addressSet // the targets that are held as pointers
	called   addressSet // the targets of direct calls, and exported symbols
	pinned   addressSet // the targets of branches that are never re-aimed, since their code is never rewritten
	probes   map[uint64]bool

	frozen    addressSet // the pointers that have a holder which cannot be changed
	reaimable addressSet // those that may be aimed at a copy, in all their holders together

	exceptionTables *unwind.LSDACache // for the steps of the survey that run one at a time

	dataReferences []reference // the code addresses that data holds, by slot
	gapReferences  []reference // those that code outside any part forms

	throwsAtFaults func() bool // found on first use

	hasMarkedTargets bool
	flagsEverywhere  bool // some indirect call passes or returns a value in the flags
}

// Function is the code that one entry leads to: a Go function, or an FDE's range and those of its cold parts.
type Function struct {
	Addr uint64
	Skip Reason
	Go   *gotables.Func // nil for a native one
	// Unsplittable says that the copy must have all the blocks under one exception table, and take every call.
	Unsplittable bool
	// PointerAlignment is zero unless the pointers to the function may be aimed at its copy.
	// It is then the boundary that the copy must start on, since a program may keep flags in a pointer's low bits.
	PointerAlignment uint8

	parts           []int32  // the entry's first, and then the cold ones by address
	entrances       []uint64 // other addresses that other functions branch to
	labels          []uint64 // where its indirect jumps enter it, if it is threaded; ascending
	keptCalls       []uint64 // the calls that return to a label, which the copy leaves to the original
	returns         bool
	jumpsIndirectly bool // other than through a fixed slot
	hasProbes       bool
	// passesFlags marks hand-written code that returns values in the status flags, or gets them so.
	passesFlags bool
}

// FunctionAt returns the function that holds addr, or nil.
func (p *Program) FunctionAt(addr uint64) *Function {
	if i := p.findPart(addr); i >= 0 {
		return &p.Functions[p.parts[i].function]
	}
	return nil
}

// Symbol returns the name of the part that holds addr, or nothing.
func (p *Program) Symbol(addr uint64) string {
	if i := p.findPart(addr); i >= 0 {
		return p.names[i]
	}
	return ""
}

// Name returns a function's symbol, or a name made from its address.
func (p *Program) Name(f *Function) string {
	if name := p.names[f.parts[0]]; name != "" {
		return name
	}
	return NameByAddress(f.Addr)
}

// NameByAddress is the name of a function that has no symbol.
func NameByAddress(addr uint64) string { return fmt.Sprintf("func_%x", addr) }

// Referenced reports whether the program uses any address from start up to end.
func (p *Program) Referenced(start, end uint64) bool { return p.targets.anyIn(start, end) }

// IsProbe reports whether a tracing probe stands at addr.
func (p *Program) IsProbe(addr uint64) bool { return len(p.probes) > 0 && p.probes[addr] }

// HasProbes reports whether a function holds a tracing probe.
func (p *Program) HasProbes(f *Function) bool { return f.hasProbes }

// HasExceptionTable reports whether a native function has an LSDA.
func (p *Program) HasExceptionTable(f *Function) bool {
	return slices.ContainsFunc(f.parts, func(i int32) bool { return p.parts[i].fde.LSDA != 0 })
}

// IsInstruction reports whether an instruction of some function starts at addr.
func (p *Program) IsInstruction(addr uint64) bool { return p.starts.has(addr) }

// InstructionAt returns the start of the instruction that holds the byte at addr, or addr if none is known to.
func (p *Program) InstructionAt(addr uint64) uint64 {
	for back := range min(addr, p.Arch.MaxLen) {
		if p.starts.has(addr - back) {
			return addr - back
		}
	}
	return addr
}

// PartStart returns where the FDE or Go function that holds addr starts, or zero.
func (p *Program) PartStart(addr uint64) uint64 {
	if i := p.findPart(addr); i >= 0 {
		return p.parts[i].start
	}
	return 0
}

// Instructions yields the instructions of a block but for padding, each with its address.
func (p *Program) Instructions(b *Block) iter.Seq2[uint64, *decode.Inst] {
	return func(yield func(uint64, *decode.Inst) bool) {
		var in decode.Inst
		code := p.Image.From(b.Addr)
		for at := uint32(0); at < b.Len && in.Decode(p.Arch, code[at:]); at += uint32(in.Len) {
			if !in.IsNop() && !yield(b.Addr+uint64(at), &in) {
				return
			}
		}
	}
}
