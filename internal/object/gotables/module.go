// Package gotables reads the tables through which the Go runtime finds functions, frames and lines by pc,
// and writes them again so that they cover the copies too.
package gotables

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// Section is the section in which tools look for the table.
const Section = ".gopclntab"

const (
	magic      = "\xf1\xff\xff\xff\x00\x00" // the format since Go 1.20; the pc quantum and the word size follow
	headerSize = 72
	wordSize   = 8
)

// The words of the table's header.
const (
	headerFuncs     = 1
	headerTextStart = 3
	headerNames     = 4
	headerRecords   = 8
)

// Field is the index of a word of runtime.moduledata. A slice takes three.
type Field uint64

// The fields that lie in the same place in every release. The others are in the [Layout].
const (
	Header  Field = 0
	Names   Field = 1  // funcnametab
	Units   Field = 4  // cutab
	Files   Field = 7  // filetab
	Values  Field = 10 // pctab
	Records Field = 13 // pclntable
	Index   Field = 16 // ftab, which is the start of pclntable
	Buckets Field = 19 // findfunctab
	MinPC   Field = 20
	MaxPC   Field = 21
	Text    Field = 22
	EndText Field = 23
)

// Range is the addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Contains reports whether addr is in the range.
func (r Range) Contains(addr uint64) bool { return addr-r.Start < r.End-r.Start }

// Module is the Go code of a program.
type Module struct {
	// Version names the toolchain, as the build information has it.
	Version string
	// Unchecked says that the toolchain is not a release whose source this package has been checked against.
	// Its tables have the known structure, but they cannot show that its runtime reads them in the known way.
	Unchecked bool

	Layout
	Funcs []Func // by address
	// Addr is where runtime.moduledata lies. Code is what the table covers, and Table the table itself.
	Addr        uint64
	Code, Table Range
	// Checksummed holds the code and data of the FIPS module, of which no byte may change.
	Checksummed []Range

	arch                       *isa.Arch
	img                        *elfimage.Image
	text                       uint64
	names                      string
	values, records, funcBytes []byte
}

// Read returns the Go code of an image, or nil if it has none.
// An error reads as the rest of a sentence that starts with the file's name.
func Read(img *elfimage.Image) (*Module, error) {
	if !holdsGo(img) {
		return nil, nil
	}
	version, err := identify(img)
	if err != nil {
		return nil, err
	}
	m := &Module{Version: version, Unchecked: !isChecked(version), arch: img.Arch, img: img}
	err = m.read()
	switch {
	case err == nil:
		return m, nil
	case m.Unchecked:
		return nil, fmt.Errorf("was built by %q, whose runtime tables differ from those that Temper knows: %w; %s",
			version, err, rebuildAdvice())
	default:
		return nil, fmt.Errorf("has Go runtime tables that are damaged or not those of %q: %w", version, err)
	}
}

func (m *Module) read() error {
	for _, step := range []func() error{
		m.find, m.readParts, m.readFuncs,
		m.findTextSections, m.findFuncData, m.findEndOfTable, m.findTextStart, m.findWrapperID,
		m.readChecksummed, m.checkNothingIsNew,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// quantum returns the unit in which the pc tables count.
func (m *Module) quantum() uint32 { return uint32(m.arch.PCQuantum) }

// At returns the address of a field.
func (m *Module) At(f Field) uint64 { return m.Addr + uint64(f)*wordSize }

// Pointer returns the address that a field holds, or zero.
func (m *Module) Pointer(f Field) uint64 {
	addr, _ := m.img.Pointer(m.At(f))
	return addr
}

// Len returns the length of the slice that starts at a field.
func (m *Module) Len(f Field) uint64 { return m.number(f + 1) }

// number returns the value of a field that holds no address.
func (m *Module) number(f Field) uint64 { return word(m.img.From(m.Addr), int(f)) }

// Bytes returns the content of one of the slices from Names to Records.
func (m *Module) Bytes(f Field) []byte {
	size, data := m.Len(f), m.img.From(m.Pointer(f))
	if f == Units { // a slice of words, whose length some linkers give in bytes
		size = m.Pointer(Files) - m.Pointer(Units)
	}
	return data[:min(size, uint64(len(data)))]
}

// Fields returns the part of runtime.moduledata that this package knows.
func (m *Module) Fields() Range { return Range{m.Addr, m.At(m.textSections + 3)} }

// find looks for runtime.moduledata, which needs no symbol: it alone points to a header and then to the names
// after one.
func (m *Module) find() error {
	found := 0
	for addr, header := range m.candidates {
		if table, ok := m.tableOf(addr, header); ok {
			m.Addr, m.Table = addr, table
			found++
		}
	}
	if found == 0 {
		return errors.New("no module points to a function table of the known format")
	}
	if found > 1 {
		return fmt.Errorf("it has %d modules, not one", found)
	}
	return nil
}

// candidates yields the words that may be the module's first, each with the address that it holds.
func (m *Module) candidates(yield func(addr, header uint64) bool) {
	if m.img.Movable() {
		for _, r := range m.img.Relocations {
			if r.Type == m.arch.Relocations.Relative && !yield(r.Addr, r.Addend) {
				return
			}
		}
		return
	}
	const maxPadding = 4096 // between the header and the names
	for i := range m.img.Sections {
		s := &m.img.Sections[i]
		if !s.Loaded() || !isWritable(s) {
			continue
		}
		data := m.img.Content(s)
		for at := -s.Addr % wordSize; at+2*wordSize <= uint64(len(data)); at += wordSize {
			header, names := word(data[at:], 0), word(data[at:], 1)
			if names-header-headerSize < maxPadding && !yield(s.Addr+at, header) {
				return
			}
		}
	}
}

func isWritable(s *elfimage.Section) bool { return elf.SectionFlag(s.Flags)&elf.SHF_WRITE != 0 }

// tableOf returns the table up to its names, if a module lies at addr and points to a header.
func (m *Module) tableOf(addr, header uint64) (Range, bool) {
	const moduleSize = int(EndText+1) * wordSize // at least
	data := m.img.From(header)
	if len(data) < headerSize || !m.startsWithMagic(data) || len(m.img.From(addr)) < moduleSize {
		return Range{}, false
	}
	// A rewritten program may keep the old header for the runtime, so the table's own is found from the names.
	names, _ := m.img.Pointer(addr + wordSize)
	start := names - word(data, headerNames)
	return Range{start, names}, names >= start+headerSize && m.startsWithMagic(m.img.From(start))
}

func (m *Module) startsWithMagic(data []byte) bool {
	sizes, found := bytes.CutPrefix(data, []byte(magic))
	return found && len(sizes) >= 2 && uint32(sizes[0]) == m.quantum() && sizes[1] == wordSize
}

func word(data []byte, index int) uint64 { return binary.LittleEndian.Uint64(data[index*wordSize:]) }

// readParts shows that the parts of the table follow each other as the linker lays them out.
func (m *Module) readParts() error {
	for f := Names; f <= Records; f += 3 {
		start := m.Pointer(f)
		if start < m.Table.End || uint64(len(m.Bytes(f))) != m.Len(f) && f != Units {
			return errors.New("the parts of the function table are out of order")
		}
		// New pc tables will follow the old, so the last of those must have its closing zero.
		if f == Records && !isPadding(m.img.From(m.Table.End-1), start-m.Table.End+1) {
			return errors.New("the pc tables do not end where the module says")
		}
		if start-m.Table.Start != word(m.img.From(m.Table.Start), headerNames+int(f-Names)/3) {
			return errors.New("the function table's header disagrees with the module")
		}
		m.Table.End = start + uint64(len(m.Bytes(f)))
	}
	if m.Len(Units) > uint64(len(m.Bytes(Units))) {
		return errors.New("the parts of the function table overlap")
	}
	m.text = m.Pointer(Text)
	m.Code = Range{m.Pointer(MinPC), m.Pointer(MaxPC)}
	m.names = string(m.Bytes(Names))
	m.values = m.Bytes(Values)
	m.records = m.Bytes(Records)
	_, loaded := m.img.Offset(m.Table.Start, m.Table.End-m.Table.Start)
	if !loaded || m.Pointer(Index) != m.Pointer(Records) || m.text == 0 {
		return errors.New("the function table lies outside the file")
	}
	return nil
}

func isPadding(data []byte, size uint64) bool {
	return size <= uint64(len(data)) && len(bytes.TrimLeft(data[:size], "\x00")) == 0
}

// readChecksummed reads the list that crypto/internal/fips140/check hashes, which programs have from Go 1.24 on.
func (m *Module) readChecksummed() error {
	const rangesAt, ranges = 56, 4
	s := m.img.Section(".go.fipsinfo")
	if s == nil {
		return nil
	}
	for i := range uint64(ranges) {
		start, hasStart := m.img.Pointer(s.Addr + rangesAt + 2*wordSize*i)
		end, hasEnd := m.img.Pointer(s.Addr + rangesAt + 2*wordSize*i + wordSize)
		if hasStart != hasEnd || end < start || s.Size < rangesAt+2*wordSize*ranges {
			return errors.New("the FIPS module's bounds cannot be read")
		}
		m.Checksummed = append(m.Checksummed, Range{start, end})
	}
	return nil
}
