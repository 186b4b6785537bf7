package e2e

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// An image is an ELF file as the standard library reads it, so that temper does not judge its own output.
type image struct {
	*elf.File
	symbols []elf.Symbol
}

func openImage(t *testing.T, path string) image {
	t.Helper()
	file, err := elf.NewFile(bytes.NewReader(readFile(t, path)))
	must(t, err)
	symbols, err := file.Symbols()
	if !errors.Is(err, elf.ErrNoSymbols) {
		must(t, err)
	}
	return image{file, symbols}
}

func (im image) segments(kind elf.ProgType) []*elf.Prog {
	return slices.DeleteFunc(slices.Clone(im.Progs), func(p *elf.Prog) bool { return p.Type != kind })
}

// base returns the address of the ELF header.
func (im image) base() uint64 {
	first := im.segments(elf.PT_LOAD)[0]
	return first.Vaddr - first.Off
}

// segmentAt returns the loaded segment that holds an address, or nil.
func (im image) segmentAt(address uint64) *elf.Prog {
	for _, p := range im.segments(elf.PT_LOAD) {
		if address-p.Vaddr < p.Memsz {
			return p
		}
	}
	return nil
}

func (im image) bytesAt(t *testing.T, address, size uint64) []byte {
	t.Helper()
	segment := im.segmentAt(address)
	if segment == nil {
		t.Fatalf("nothing is loaded at %#x", address)
	}
	data := make([]byte, size)
	_, err := segment.ReadAt(data, int64(address-segment.Vaddr))
	must(t, err)
	return data
}

func (im image) inSection(name string, address uint64) bool {
	return slices.ContainsFunc(im.Sections, func(s *elf.Section) bool {
		return s.Name == name && address-s.Addr < s.Size
	})
}

// inCopy looks beyond .temper.hot and .temper.cold, since a cgo program keeps its copies of C apart from Go's.
func (im image) inCopy(address uint64) bool {
	return slices.ContainsFunc(im.Sections, func(s *elf.Section) bool {
		return strings.HasPrefix(s.Name, ".temper.") && s.Flags&elf.SHF_EXECINSTR != 0 && address-s.Addr < s.Size
	})
}

// definition returns the symbol that defines a name outside the copies.
func (im image) definition(name string) (elf.Symbol, bool) {
	for _, s := range im.symbols {
		if s.Name == name && s.Section != elf.SHN_UNDEF && !im.inCopy(s.Value) {
			return s, true
		}
	}
	return elf.Symbol{}, false
}

// copyOf returns the symbol of a function's copy, which is named by address if the input had no name for it.
func (im image) copyOf(function elf.Symbol) (elf.Symbol, bool) {
	nameless := fmt.Sprintf("func_%x", function.Value)
	for _, s := range im.symbols {
		isNamesake := s.Name == function.Name || s.Name == nameless
		if isNamesake && elf.ST_TYPE(s.Info) == elf.STT_FUNC && im.inCopy(s.Value) {
			return s, true
		}
	}
	return elf.Symbol{}, false
}

// lookUp finds the first module of p that defines a name.
func (p *program) lookUp(t *testing.T, name string) (module, elf.Symbol) {
	t.Helper()
	for _, mod := range p.modules {
		if symbol, ok := openImage(t, mod.unstripped).definition(name); ok {
			return mod, symbol
		}
	}
	t.Fatalf("the original has no symbol %s", name)
	return module{}, elf.Symbol{}
}
