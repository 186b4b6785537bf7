package link

import (
	"context"
	"debug/elf"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/object/debuginfo"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// Debug says where the original's debug information is, and where the new one goes.
// The zero value keeps the program's own in the new file.
type Debug struct {
	// Program leads to the files that the program's DWARF names.
	Program debugfile.Locator
	// From holds the debug information that goes to a separate file. It is the original's debug file, or the original
	// itself. It is nil if there is to be no such file.
	From *debugfile.File
	// Supplement, unless empty, is the path by which the new DWARF names the supplementary file of dwz.
	Supplement string
	// KeepsSize says that a separate file must not make the new one longer by padding, which perf needs for its lines.
	KeepsSize bool
}

// DebugInfo says what has become of the debug information.
type DebugInfo struct {
	// Warnings name what the file goes without.
	Warnings []string
	// Pending is nil unless a separate file is still to be made.
	Pending *PendingDebugFile
}

// A PendingDebugFile is the work on a separate debug file. It can wait until the new file is known to be the final
// one, since nothing that is loaded depends on it.
type PendingDebugFile struct {
	source  dwarfSource
	symbols elfimage.SymbolTable
	stays   elfimage.SymbolFilter
}

// A dwarfSource is DWARF with all that is needed to extend it.
type dwarfSource struct {
	Debug
	holder      *elfimage.Image
	program     *lift.Program
	description *description
	patches     []uint64
	isCounting  bool
}

func (d *description) dwarfSource(in Input, patches []uint64) dwarfSource {
	holder := in.Program.Image
	if in.Debug.From != nil {
		holder = in.Debug.From.Image
	}
	return dwarfSource{in.Debug, holder, in.Program, d, patches, in.Counting != nil}
}

// extend extends the DWARF to the copies. The program is right without it, so a failure is only a warning.
func (s dwarfSource) extend(ctx context.Context) (sections []elfimage.Unloaded, warnings []string, _ error) {
	if !debugfile.HasDWARF(s.holder) {
		return nil, nil, nil
	}
	extended, err := debuginfo.Extend(ctx, s.program.Workers, s.moved())
	if err != nil { // a warning must not stand for a cancellation
		return nil, []string{"the DWARF debug information is dropped: " + err.Error()}, context.Cause(ctx)
	}
	for _, section := range extended.Sections {
		sections = append(sections, debugfile.NamingSupplement(section, s.Supplement))
	}
	return sections, extended.Warnings, nil
}

// addTo puts the DWARF in the new file, unless it goes to a separate one.
func (s dwarfSource) addTo(ctx context.Context, w *elfimage.Writer) (warnings []string, _ error) {
	if s.From != nil {
		if debugfile.HasDWARF(s.holder) && !s.KeepsSize {
			w.ExpectDebugLink()
		}
		return nil, nil
	}
	sections, warnings, err := s.extend(ctx)
	for _, section := range sections {
		w.AddUnloaded(section.Section, section.Data)
	}
	return warnings, err
}

// pending returns what is left to do once the writer has made its file, or nil.
func (s dwarfSource) pending(w *elfimage.Writer) *PendingDebugFile {
	if s.From == nil {
		return nil
	}
	p := &PendingDebugFile{source: s, stays: func(*elfimage.Symbol) bool { return true }}
	if old := s.program.Image.SymbolsIn(s.holder); len(old) > 0 {
		p.symbols = w.SymbolsFor(old, s.description.symbols(s.program, namerOf(s.program, old)))
		p.stays = ownNames(s.program.Image, w.AddedSymbols())
	}
	return p
}

// ownNames chooses the symbols of a program whose debug file has them all. elfutils and LLVM prefer a program's table
// to its debug file's, so the names that were made from addresses go. A stripped program stays so, unless a copy has a
// name that readers without the debug file know of its original.
func ownNames(original *elfimage.Image, added []elfimage.NewSymbol) elfimage.SymbolFilter {
	madeUp, hasOwn := map[string]bool{}, false
	for _, s := range added {
		if strings.TrimSuffix(s.Name, laterSuffix) == lift.NameByAddress(s.Original) {
			madeUp[s.Name] = true
		} else {
			hasOwn = true
		}
	}
	if !hasOwn && len(original.Symbols) == 0 {
		return nil
	}
	return func(s *elfimage.Symbol) bool { return !madeUp[s.Name] }
}

// Separated is a program with its debug file.
type Separated struct {
	Program, DebugFile []byte
	// Warnings name what the debug file goes without.
	Warnings []string
}

// Finish makes the debug file for the file that [File] returned, and links that file to it by a name.
func (p *PendingDebugFile) Finish(ctx context.Context, file []byte, name string) (*Separated, error) {
	dwarf, warnings, err := p.source.extend(ctx)
	if err != nil {
		return nil, err
	}
	debugFile, err := elfimage.DebugFileOf(file, p.symbols, slices.Concat(otherSections(p.source.holder), dwarf))
	if err != nil {
		return nil, err
	}
	program, err := elfimage.WithDebugLink(file, debugfile.LinkTo(name, debugFile).Encode(), p.stays)
	return &Separated{program, debugFile, warnings}, err
}

// otherSections returns what else strip has moved to a debug file, such as the compilers' names in .comment.
func otherSections(debug *elfimage.Image) (sections []elfimage.Unloaded) {
	for i := range debug.Sections {
		s := &debug.Sections[i]
		isPlain := elf.SectionType(s.Type) == elf.SHT_PROGBITS || elf.SectionType(s.Type) == elf.SHT_NOTE
		if isPlain && s.InFile() && !s.Loaded() && !s.IsDebugInfo() {
			sections = append(sections, elfimage.Unloaded{Section: *s, Data: debug.Content(s)})
		}
	}
	return sections
}
