// Package lift turns a program's bytes into functions, blocks, calls and jump tables.
//
// Survey reads all the code once and keeps only what the safety rules need.
// Graphs then builds the control-flow graphs of the functions that are to be copied.
package lift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// Reason says why a function is left alone.
type Reason string

// The reasons. Users see them, and scripts may match them.
const (
	Eligible        Reason = ""
	NoFrames        Reason = "no unwind table"
	UnknownFrames   Reason = "unwind table not understood"
	FramesReadPC    Reason = "unwind table reads the pc"
	SignalFrame     Reason = "signal frame"
	LinkageTable    Reason = "PLT"
	Undecodable     Reason = "undecodable bytes"
	DataInCode      Reason = "data in code"
	Overlapping     Reason = "overlapping instructions"
	LookedUpByPC    Reason = "looked up by pc"
	BetweenBounds   Reason = "in a range that is tested"
	UnknownTable    Reason = "listed in an unknown section"
	UnknownRuntime  Reason = "unknown personality routine"
	CallsItsInside  Reason = "retpoline or inner call"
	SplitStack      Reason = "split stack"
	TextRelocations Reason = "text relocations"
	PatchableEntry  Reason = "patchable entry"
	DebuggerHook    Reason = "debugger hook"
	GoAssembly      Reason = "Go assembly"
	GoSpecial       Reason = "special to the Go runtime"
	GoChecksummed   Reason = "Go FIPS module"
)

// Program is what the survey found.
type Program struct {
	Image     *elfimage.Image
	Arch      *isa.Arch // the image's
	Frames    *unwind.Frames
	Go        *gotables.Module // nil if it has no Go code
	Functions []Function       // by address
	// Unframed counts the functions that have a symbol but no FDE. They are not in Functions.
	Unframed int
	// Workers is the budget that the survey was given. The later stages that take the program share it.
	Workers *parallel.Budget

	parts      []part // by address
	partStarts []uint64
	names      []string // of each part, where known
	got        *elfimage.Section
	end        uint64 // of the loaded memory
	code       []*elfimage.Section

	starts   addressSet // instructions within parts
	targets  addressSet // whatever anything may refer to, in code or data
	pointers addressSet // the targets that are held as pointers
	called   addressSet // the targets of direct calls, and exported symbols
	pinned   addressSet // the targets of branches in code that is never rewritten
	probes   map[uint64]bool

	exceptionTables *unwind.LSDACache // for the steps of the survey that run one at a time

	// held lists the code addresses that data holds, by slot, and stray those that code outside any part forms.
	held, stray []reference

	flagsEverywhere bool // some indirect call passes or returns a value in the flags
}

// Function is the code that one entry leads to: a Go function, or an FDE's range and those of its cold parts.
type Function struct {
	Addr uint64
	Skip Reason
	Go   *gotables.Func // nil for a native one
	// OnePiece says that the copy must have all the blocks under one exception table, and take every call.
	OnePiece bool

	parts                               []int32  // the entry's first, and then the cold ones by address
	entrances                           []uint64 // other addresses that other functions branch to
	returns, jumpsIndirectly, hasProbes bool
	// givesFlags marks hand-written code that returns values in the status flags, or gets them so.
	givesFlags bool
}

// Survey finds the functions of a program and judges which can be copied.
// An error reads as the rest of a sentence that starts with the file's name.
func Survey(ctx context.Context, workers *parallel.Budget, img *elfimage.Image) (*Program, error) {
	if err := checkRewritable(img); err != nil {
		return nil, err
	}
	frames, err := unwind.Read(img)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(img.CheckConsistent(), frames.CheckComplete()); err != nil {
		return nil, err
	}
	module, err := gotables.Read(img)
	if err != nil {
		return nil, err
	}
	if module == nil && len(frames.CIEs) == 0 {
		return nil, errors.New("has no .eh_frame section to find functions by; build it with -fasynchronous-unwind-tables")
	}
	if module != nil && module.Len(module.TextSections()) > 1 {
		return nil, fmt.Errorf("has its Go code in several text sections, which no known Go linker does for %s", img.Arch.Name)
	}
	p := newProgram(img, frames, module)
	p.Workers = workers
	if err := p.refusePatchers(); err != nil {
		return nil, err
	}
	p.listParts()
	if err := p.scanParts(ctx); err != nil {
		return nil, err
	}
	p.scanOtherCode()
	p.readSymbols()
	p.scanData()
	p.scanTables()
	p.groupParts()
	p.skipUnsafe()
	if err := p.skipBounded(); err != nil {
		return nil, err
	}
	p.skipListed()
	p.skipPCTakers()
	p.skipUnknownHandlers()
	labelled := p.skipReferenced()
	p.settleSkips()
	p.findEntrances()
	p.findReturns()
	p.findFlagPassing()
	if err := p.skipByGraph(ctx, labelled); err != nil {
		return nil, err
	}
	return p, nil
}

func newProgram(img *elfimage.Image, frames *unwind.Frames, module *gotables.Module) *Program {
	p := &Program{Image: img, Arch: img.Arch, Frames: frames, Go: module, end: img.End(), got: img.Section(".got"), probes: map[uint64]bool{}}
	p.exceptionTables = frames.NewLSDACache()
	var codeEnd, dataEnd uint64
	for i := range img.Sections {
		s := &img.Sections[i]
		if s.Executable() {
			p.code, codeEnd = append(p.code, s), max(codeEnd, s.Addr+s.Size)
		}
		if s.Loaded() && s.InFile() {
			dataEnd = max(dataEnd, s.Addr+s.Size)
		}
	}
	p.targets = newAddressSet(img, dataEnd)
	for _, set := range []*addressSet{&p.starts, &p.pointers, &p.called, &p.pinned} {
		*set = newAddressSet(img, codeEnd)
	}
	for _, addr := range img.Probes() {
		p.probes[addr] = true
		p.targets.add(addr)
	}
	return p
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
	return fmt.Sprintf("func_%x", f.Addr)
}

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

func (p *Program) codeSection(addr uint64) *elfimage.Section {
	for _, s := range p.code {
		if s.Contains(addr) {
			return s
		}
	}
	return nil
}
