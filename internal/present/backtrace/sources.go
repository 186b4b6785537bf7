package backtrace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/present/symbolize"
)

// Sources is what is known of where a program's code is from.
type Sources struct {
	program *Program
	// DebugFile is the path of the separate file that is used, if any.
	DebugFile string
	dwarf     *symbolize.DWARF // nil without any
	// coversCopies says that the DWARF is the program's own, and not its original's.
	coversCopies bool
	symbols      *symbolize.Symbols
	warnings     []string
	// lacksUnit says that there is a warning of a unit that cannot be read. One stands for all.
	lacksUnit bool
}

// Sources reads the debug information in a file, which may belong to the program or to its original. With a folder,
// it searches that for such a file. With no path, it takes the program's own DWARF, or else a debug file
// that is installed or linked.
func (p *Program) Sources(path string) (*Sources, error) {
	s := &Sources{program: p}
	file, err := s.chooseFile(path)
	if err != nil {
		return nil, err
	}
	holder := &debugfile.File{Image: p.img, Locator: debugfile.Locator{Path: p.path}}
	packed, err := p.img.PackedSymbols()
	if err != nil {
		s.warn(fmt.Sprintf("the section %s of %s %v", elfimage.PackedSection, p.path, err))
	}
	tables := [][]elfimage.Symbol{p.img.Symbols, p.img.DynSymbols, packed}
	if file != nil {
		defer file.Close()
		s.DebugFile = file.Path
		tables = append(tables, file.Symbols)
		if debugfile.HasDWARF(file.Image) {
			holder = file
		}
	}
	s.symbols = symbolize.NewSymbols(tables...)
	if debugfile.HasDWARF(holder.Image) {
		s.readDWARF(holder)
	}
	return s, nil
}

func (s *Sources) chooseFile(path string) (*debugfile.File, error) {
	p := s.program
	locator := debugfile.Locator{Path: p.path}
	switch info, err := os.Stat(path); {
	case err == nil && info.IsDir():
		file, refusal := p.findDebugFile(locator.Searching(path))
		if file == nil {
			return nil, cmp.Or(refusal, fmt.Errorf("%s has no debug file of %s or of its original", path, p.path))
		}
		return file, nil
	case path != "":
		return p.openDebugFile(path)
	case debugfile.HasDWARF(p.img):
		return nil, nil
	}
	file, refusal := p.findDebugFile(locator)
	if refusal != nil {
		s.warn(refusal.Error())
	}
	return file, nil
}

// findDebugFile looks for the program's, and then for the original's. With neither, it may say what it has passed over.
func (p *Program) findDebugFile(locator debugfile.Locator) (_ *debugfile.File, refusal error) {
	own := debugfile.IdentityOf(p.img)
	var refusals []error
	for _, identity := range []debugfile.Identity{own, {BuildID: p.origins.BuildID, Link: own.Link}} {
		file, passedOver := locator.Find(identity)
		if file != nil {
			return file, nil
		}
		refusals = append(refusals, passedOver...)
	}
	return nil, cmp.Or(refusals...)
}

func (p *Program) openDebugFile(path string) (*debugfile.File, error) {
	img, err := elfimage.OpenDebug(path)
	if err != nil {
		return nil, err
	}
	file := &debugfile.File{Image: img, Locator: debugfile.Locator{Path: path}}
	if err := p.checkDebugFile(file); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func (p *Program) checkDebugFile(file *debugfile.File) error {
	whose, want := "the original of "+p.path, p.origins.BuildID
	if isOfAnOutput(file.Image) {
		whose, want = p.path, debugfile.IdentityOf(p.img).BuildID
	}
	if id := debugfile.IdentityOf(file.Image).BuildID; !slices.Equal(id, want) {
		const format = "is of another build: it has %s, and %s has %s"
		return &elfimage.FormatError{Path: file.Path, Err: fmt.Errorf(format, describeID(id), whose, describeID(want))}
	}
	if len(file.Symbols) == 0 && !debugfile.HasDWARF(file.Image) {
		return &elfimage.FormatError{Path: file.Path, Err: errors.New("has neither symbols nor DWARF")}
	}
	return file.CheckDescribes(p.img)
}

func describeID(id []byte) string {
	if len(id) == 0 {
		return "no build id"
	}
	return fmt.Sprintf("the build id %x", id)
}

// isOfAnOutput reports whether a file is one that Temper wrote, or the debug file of one.
func isOfAnOutput(img *elfimage.Image) bool { return img.Section(origin.Section) != nil }

func (s *Sources) readDWARF(holder *debugfile.File) {
	var shared []byte
	supplement, err := holder.Supplement(holder.Image)
	if err != nil {
		s.warn("some functions may lack their names: " + err.Error())
	}
	if supplement != nil {
		defer supplement.Close()
		shared = supplement.Data
	}
	neighbours := []string{s.program.path, holder.Path, linkedName(holder.Path)}
	dwarf, err := symbolize.ReadDWARF(holder.Data, shared, neighbours)
	if err != nil {
		s.warn(fmt.Sprintf("the DWARF in %s cannot be read: %v", holder.Path, err))
		return
	}
	s.dwarf, s.coversCopies = dwarf, isOfAnOutput(holder.Image)
}

// linkedName returns the path that a program would have beside its debug file.
func linkedName(debugFile string) string { return strings.TrimSuffix(debugFile, ".debug") }

func (s *Sources) warn(text string) {
	if !slices.Contains(s.warnings, text) {
		s.warnings = append(s.warnings, text)
	}
}

// chain returns the locations of the instruction that holds an address as linked, from the innermost outwards.
func (s *Sources) chain(addr uint64, old Origin) []symbolize.Location {
	if chain := s.program.goChain(addr); chain != nil {
		return chain
	}
	// In the program's own DWARF, the lines of an old entry have made way for its jump. Only the copy still has them.
	if s.coversCopies && old.InCopy && s.program.isInJumpToCopy(old.Addr) {
		if chain := s.dwarfChain(addr, s.symbols.At(cmp.Or(old.InlinedAt, old.Addr))); chain != nil {
			return chain
		}
	}
	if old.InlinedAt != 0 {
		return append(s.oldChain(old.Addr), s.oldChain(old.InlinedAt)...)
	}
	return s.oldChain(old.Addr)
}

func (s *Sources) oldChain(addr uint64) []symbolize.Location {
	if chain := s.dwarfChain(addr, s.symbols.At(addr)); chain != nil {
		return chain
	}
	return s.symbols.Chain(addr)
}

func (s *Sources) dwarfChain(addr uint64, symbol string) []symbolize.Location {
	if s.dwarf == nil {
		return nil
	}
	chain, err := s.dwarf.Chain(addr, symbol)
	if err != nil && !s.lacksUnit {
		s.lacksUnit = true
		s.warn("some frames may lack lines or inlined calls, because DWARF cannot be read: " + err.Error())
	}
	return chain
}
