package backtrace

import (
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/present/crashlog"
	"github.com/temper-opt/temper/internal/present/symbolize"
)

// Annotated is a log with the source of the program's frames.
type Annotated struct {
	Log      []byte
	Frames   []SourceFrame
	Warnings []Warning
}

// SourceFrame is a frame of a log that is in the program.
type SourceFrame struct {
	Step
	// Line is its number in the log that was given.
	Line     int
	IsReturn bool
	// Chain runs from the innermost inlined call outwards. It is empty if nothing is known.
	Chain []symbolize.Location
}

// Warning is something that keeps a log from being annotated in full.
type Warning struct {
	Cause Cause
	Text  string
}

// Cause tells apart the warnings for which an option is the remedy.
type Cause string

// The causes.
const (
	UnknownBase Cause = "unknown-base"
	NoDebugInfo Cause = "no-debug-info"
)

// annotation is the work on one log.
type annotation struct {
	program *Program
	sources *Sources
	names   []string
	log     *crashlog.Log
	frames  []frame
	// returnAddresses has the results of returnAddressesAt.
	returnAddresses map[uint64][]uint64
	warnings        []Warning
}

// frame is one of the log's, with what has been found out about it.
type frame struct {
	crashlog.Frame
	owner    owner
	addr     uint64 // as linked, if isPlaced
	isPlaced bool
}

func (f *frame) isInProgram() bool { return f.isPlaced && f.owner != foreign }

// isStopped reports whether the frame's form alone shows that it is no return address.
func (f *frame) isStopped() bool { return f.Role == crashlog.Stopped || f.Role == crashlog.Announced }

// Annotate adds lines to a log, after each frame that is in the program. base is where the program's first page was at
// run time, or nil if the log must tell.
func (s *Sources) Annotate(text []byte, base *uint64) (*Annotated, error) {
	log, err := crashlog.Read(text)
	if err != nil {
		return nil, err
	}
	a := s.newAnnotation(log)
	a.assignOwners()
	a.placeByOffsets()
	a.placeByBiases(base)
	a.adoptOtherName()
	found := a.describeFrames()
	a.warnOfGaps(found, base)
	annotated, err := log.WithNotes(notes(found))
	if err != nil {
		return nil, err
	}
	return a.result(annotated, found), nil
}

func (s *Sources) newAnnotation(log *crashlog.Log) *annotation {
	a := &annotation{program: s.program, sources: s, names: s.program.names(), log: log}
	a.returnAddresses = map[uint64][]uint64{}
	for _, f := range log.Frames {
		f.PC = s.program.unsigned(f.PC)
		a.frames = append(a.frames, frame{Frame: f})
	}
	return a
}

// described is a frame with its source, and the line of the log that its notes follow.
type described struct {
	SourceFrame
	lastLine int
}

func (a *annotation) describeFrames() (found []described) {
	stack := stack{program: a.program}
	repeats := 0
	for i := range a.frames {
		f := &a.frames[i]
		isStopped := stack.next(f)
		// A symbolizer prints a frame once for each inlined call, and those lines share their notes.
		if repeats > 0 && f.isInProgram() && f.addr == found[len(found)-1].Linked {
			found[len(found)-1].lastLine = f.LastLine
			repeats--
			continue
		}
		repeats = 0
		if source, ok := a.describe(f, isStopped); ok {
			found = append(found, described{source, f.LastLine})
			if f.HasSource && f.Role != crashlog.Caller {
				repeats = len(source.Chain) - 1
			}
		}
	}
	return found
}

func (a *annotation) describe(f *frame, isStopped bool) (_ SourceFrame, ok bool) {
	if !f.isInProgram() {
		return SourceFrame{}, false
	}
	addr, isReturn := f.addr, false
	if !isStopped {
		addr, isReturn = a.program.returnAddress(f)
	}
	inInstruction := addr
	if isReturn {
		inInstruction--
	}
	old, err := a.program.Origin(addr, isReturn)
	if err != nil || !a.program.isCode(inInstruction) {
		return SourceFrame{}, false
	}
	return SourceFrame{Step{f.Text, f.addr, old}, f.Line, isReturn, a.sources.chain(inInstruction, old)}, true
}

func (a *annotation) result(log []byte, found []described) *Annotated {
	result := &Annotated{Log: log}
	for _, text := range a.sources.warnings {
		result.Warnings = append(result.Warnings, Warning{Text: text})
	}
	result.Warnings = append(result.Warnings, a.warnings...)
	for _, d := range found {
		result.Frames = append(result.Frames, d.SourceFrame)
	}
	return result
}

func (a *annotation) warn(text string) { a.warnOf("", text) }

func (a *annotation) warnOf(cause Cause, text string) {
	if w := (Warning{cause, text}); !slices.Contains(a.warnings, w) {
		a.warnings = append(a.warnings, w)
	}
}

func (a *annotation) otherBuild() string {
	return fmt.Sprintf("some frames do not fit the code of %s, so the log may be of another build", a.program.path)
}

// warnOfGaps says why frames have no notes, or none that can be trusted.
func (a *annotation) warnOfGaps(found []described, base *uint64) {
	path, e := a.program.path, a.sources.newEvidence()
	for i := range a.frames {
		if f := &a.frames[i]; f.isInProgram() && f.From != crashlog.FromGoFunction {
			e.add(f, f.addr)
		}
	}
	if e.contradicts() {
		a.warn(a.otherBuild())
	}
	lacksBase := func(f *frame) bool { return f.owner == ours || f.owner == unnamed && len(found) == 0 }
	switch isUnplaced := slices.ContainsFunc(a.unplaced(), lacksBase); {
	case isUnplaced && base != nil && len(found) > 0:
		a.warn(fmt.Sprintf("some frames are outside %s if that was loaded at %#x", path, *base))
	case isUnplaced && base == nil && a.program.img.Movable():
		a.warnOf(UnknownBase, fmt.Sprintf("the log does not show where %s was loaded", path))
	case len(found) == 0 && !a.log.HasShortRustTrace:
		a.warn(fmt.Sprintf("the log has no frame in %s", path))
	}
	if a.log.HasShortRustTrace {
		a.warn("Rust's short backtrace has no addresses, so it stays as it is; RUST_BACKTRACE=full prints them")
	}
	hasLine := func(d described) bool { return len(d.Chain) > 0 && d.Chain[0].File != "" }
	if len(found) > 0 && a.sources.dwarf == nil && !slices.ContainsFunc(found, hasLine) {
		const format = "no DWARF was found for %s or for its original, which has %s, so the frames have no lines"
		a.warnOf(NoDebugInfo, fmt.Sprintf(format, path, describeID(a.program.origins.BuildID)))
	}
}
