// Package backtrace takes the addresses of a crash report from a rewritten program to its original, for which it needs
// nothing but the rewritten file, which may be stripped. With debug information, it also adds their source to a log.
package backtrace

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// Program is a file that Temper wrote.
type Program struct {
	path    string
	img     *elfimage.Image
	origins *origin.Map
	added   uint64 // the first address after the original's
	end     uint64
	code    []*elfimage.Section
	conventions

	// These are read when they are first needed.
	golang      func() (*gotables.Module, error)
	goFunctions func() map[string][]*gotables.Func
	frames      func() (*unwind.Frames, error)
	exports     func() map[string][]elfimage.Symbol
}

// Open reads the program at path.
func Open(path string) (*Program, error) {
	img, err := elfimage.Open(path)
	if err != nil {
		return nil, err
	}
	p := &Program{path: path, img: img, added: img.End(), end: img.End(), conventions: conventionsOf(img.Arch.Machine)}
	p.golang = sync.OnceValues(func() (*gotables.Module, error) { return gotables.Read(img) })
	p.goFunctions = sync.OnceValue(p.indexGoFunctions)
	p.frames = sync.OnceValues(func() (*unwind.Frames, error) { return unwind.Read(img) })
	p.exports = sync.OnceValue(p.indexExports)
	if err := p.readOrigins(); err != nil {
		img.Close()
		return nil, err
	}
	for _, s := range img.Sections {
		if s.Executable() && s.InFile() {
			p.code = append(p.code, &s)
		}
		if s.Loaded() && slices.Contains(firstAddedSections(), s.Name) {
			p.added = min(p.added, s.Addr)
		}
	}
	return p, nil
}

// firstAddedSections returns those with which the new memory may start. Some of Temper's others fill gaps in the old.
func firstAddedSections() []string {
	return []string{
		origin.CountersSection, origin.HookSection, origin.VeneerSection, origin.HotSection, origin.ColdSection,
		origin.Section,
	}
}

func (p *Program) readOrigins() (err error) {
	switch section := p.img.Section(origin.Section); {
	case section == nil:
		return fmt.Errorf("%s has no origin map, so Temper did not write it; give the optimized file that ran", p.path)
	case !section.InFile():
		return fmt.Errorf("%s holds only debug information; give the optimized file that ran", p.path)
	default:
		if p.origins, err = origin.Decode(p.img.Content(section)); err != nil {
			return fmt.Errorf("%s: %w", p.path, err)
		}
		return nil
	}
}

// Close releases the file.
func (p *Program) Close() { p.img.Close() }

// OriginalBuildID returns the id under which the original's debug file is kept, if it had one.
func (p *Program) OriginalBuildID() []byte { return slices.Clone(p.origins.BuildID) }

// Origin is the place in the original that an address stands for.
type Origin struct {
	Addr   uint64
	InCopy bool
	// InlinedAt lies in the call whose frame is missing, if an older Temper inlined the instruction without
	// one.
	InlinedAt uint64
}

// Origin maps an address as linked. An error reads as the rest of a sentence that starts with the address.
//
// What follows a call differs between a copy and its original, so a return address is mapped by the byte before it.
// The result lies in the call but is not its first byte, and so also suits a symbolizer that steps back by one itself.
func (p *Program) Origin(addr uint64, isReturn bool) (Origin, error) {
	if isReturn {
		addr--
	}
	if span, ok := p.origins.Lookup(addr); ok {
		old := span.DescribedAt(addr)
		if mark, ok := p.goLentByte(addr, old); ok {
			return Origin{Addr: mark, InCopy: true}, nil
		}
		if inCallee, ok := p.origins.InCallee(addr); ok && !isReturn {
			return Origin{Addr: inCallee, InCopy: true, InlinedAt: span.Described() + 1}, nil
		}
		if rest, ok := p.origins.RestAt(addr); ok && !isReturn {
			return Origin{Addr: rest, InCopy: true}, nil
		}
		if span.Kind != origin.Copied && span.Kind.IsWork() && isReturn {
			old++ // no instruction that is recoded has just one byte
		}
		return Origin{Addr: old, InCopy: true}, nil
	}
	if !p.isLoaded(addr) {
		return Origin{}, &outsideError{p.path, p.start(), p.img.End()}
	}
	if addr < p.added {
		return Origin{Addr: addr}, nil
	}
	if old, ok := p.goMarker(addr); ok {
		return Origin{Addr: old, InCopy: true}, nil
	}
	if s := p.img.SectionAt(addr); s != nil && s.Name == origin.HookSection {
		return Origin{}, errors.New("is in the routine that starts the counting, which has no original")
	}
	const format = "is in padding or data that Temper added to %s, which has no original; " +
		"check that this is the file that ran"
	return Origin{}, fmt.Errorf(format, p.path)
}

type outsideError struct {
	path       string
	start, end uint64
}

func (e *outsideError) Error() string {
	return fmt.Sprintf("is outside the segments of %s, which lie from %#x to %#x", e.path, e.start, e.end)
}

func (p *Program) isLoaded(addr uint64) bool {
	return slices.ContainsFunc(p.img.Segments, func(s elf.Prog64) bool {
		return elf.ProgType(s.Type) == elf.PT_LOAD && addr-s.Vaddr < s.Memsz
	})
}

// start returns the address, as linked, of the first page.
func (p *Program) start() uint64 {
	return p.img.Segment(elf.PT_LOAD).Vaddr &^ (p.img.Arch.MinPageSize - 1)
}
