package debuginfo

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// plainCode has instructions of one byte, in functions of 16 bytes, and each calls its function.
type plainCode struct{}

func (plainCode) EntryBefore(addr uint64) uint64           { return addr }
func (plainCode) InstructionAt(addr uint64) uint64         { return addr }
func (plainCode) ReturnAddress(addr uint64) (uint64, bool) { return addr + 1, true }
func (plainCode) Callee(addr uint64) (uint64, bool)        { return addr &^ 15, true }
func (plainCode) Parts(addr uint64) [][2]uint64            { return [][2]uint64{{addr &^ 15, addr&^15 + 16}} }
func (plainCode) TailCycles() map[uint64]int               { return nil }

// carry extends a file's DWARF as if its code had moved in one piece, and had a patch at every 16th byte.
func carry(t *testing.T, file []byte) error {
	img, err := elfimage.Parse(file)
	if err != nil {
		t.Fatal(err)
	}
	rewrite := Rewrite{Original: img, Debug: img, Code: plainCode{}, Origins: &origin.Map{}}
	rewrite.Locate = func(string) (string, error) { return "", os.ErrNotExist }
	if text := img.Section(".text"); text != nil {
		to := uint32(img.End())
		rewrite.Origins.Spans = []origin.Span{
			{New: to, Old: uint32(text.Addr), Kind: origin.Copied},
			{New: to + uint32(text.Size)},
		}
		for at := uint64(0); at < text.Size; at += 16 {
			rewrite.Patches = append(rewrite.Patches, text.Addr+at)
		}
	}
	_, err = Extend(t.Context(), parallel.NewBudget(0), rewrite)
	return err
}

func sized(body []byte) []byte { return append(wire.AppendFixed(nil, uint64(len(body)), 4), body...) }

const (
	// withLines is a table of abbreviations whose first is a unit with a line program.
	withLines = "\x01\x11\x00\x10\x17\x00\x00\x00"
	// withRanges has a list of ranges instead.
	withRanges = "\x01\x11\x00\x55\x17\x00\x00\x00"
	// lineFields is the part of a line program's header between its length and its folders.
	lineFields = "\x01\x01\x01\xfb\x0e\x0d\x00\x01\x01\x01\x01\x00\x00\x00\x01\x00\x00\x01"
)

// unitWith returns a unit whose only entry has the first abbreviation of the table at an offset.
func unitWith(abbreviations int) []byte {
	return sized(append(wire.AppendFixed([]byte{4, 0}, uint64(abbreviations), 4), 8, 1, 0, 0, 0, 0))
}

// lineProgram returns one with the given start of the header, lists of folders and files, and opcodes.
func lineProgram(version, lists, opcodes []byte) []byte {
	return sized(slices.Concat(version, sized(append([]byte(lineFields), lists...)), opcodes))
}

func fileWith(t *testing.T, info, abbreviations, lines []byte) []byte {
	return elftest.Build(t,
		elftest.Section{Name: infoSection, Data: info},
		elftest.Section{Name: abbreviationSection, Data: abbreviations},
		elftest.Section{Name: lineSection, Data: lines},
	)
}

func TestDamageIsAnError(t *testing.T) {
	const strangeForm = "\x01\x11\x00\x03\x7f\x00\x00\x00"
	version4 := []byte{4, 0}
	cutShort := lineProgram(version4, []byte{0, 0}, []byte{lineExtended, 9, lineSetAddress})
	rangesByReference := strings.Replace(withRanges, "\x17", "\x13", 1)
	for want, file := range map[string][]byte{
		"or locations is damaged": fileWith(t, unitWith(0), []byte(rangesByReference), nil),
		"a line table is damaged": fileWith(t, unitWith(0), []byte(withLines), cutShort),
		"an unusual header":       fileWith(t, unitWith(0), []byte(withLines), sized(version4)),
		"a unit is cut short":     fileWith(t, unitWith(0)[:12], []byte(withLines), nil),
		"has no abbreviations":    fileWith(t, unitWith(100), []byte(withLines), nil),
		"an unknown form":         fileWith(t, unitWith(0), []byte(strangeForm), nil),
		"a list of ranges":        fileWith(t, unitWith(0), []byte(withRanges), nil),
	} {
		if err := carry(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDWARFOutOfProportionIsDropped(t *testing.T) {
	const (
		withoutEnd  = "\x01\x11\x00\x3f\x19\x00\x00"
		zstdSection = uint64(elf.COMPRESS_ZSTD)
	)
	var staggered []byte
	for i := range 2000 {
		staggered = append(staggered, unitWith(i*len(withoutEnd))...)
	}
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	header := wire.AppendFixed(nil, zstdSection, 8)
	header = appendPair(header, 32<<20, 1) // the size and the alignment
	bomb := encoder.EncodeAll(make([]byte, 32<<20), header)
	sharedList := elftest.Build(t,
		elftest.Section{Name: infoSection, Data: bytes.Repeat(unitWith(0), 2000)},
		elftest.Section{Name: abbreviationSection, Data: []byte(withRanges)},
		elftest.Section{Name: rangeSection, Data: appendPair(bytes.Repeat(appendPair(nil, 1, 1), 2000), 0, 0)},
	)
	for _, c := range []struct {
		name, want string
		file       []byte
	}{
		{"a shared list", "far more", sharedList},
		{"overlapping abbreviations", "far more", fileWith(t, staggered, bytes.Repeat([]byte(withoutEnd), 2000), nil)},
		{"compression of two sections", "far more", elftest.Build(t,
			elftest.Section{Name: abbreviationSection, Flags: elf.SHF_COMPRESSED, Data: compressedZeros(t, 16<<20)},
			elftest.Section{Name: infoSection, Flags: elf.SHF_COMPRESSED, Data: compressedZeros(t, 16<<20)},
			elftest.Section{Name: ".padding", Data: make([]byte, 300<<10)},
		)},
		{"compression", "far more", elftest.Build(t,
			elftest.Section{Name: infoSection, Flags: elf.SHF_COMPRESSED, Data: bomb},
		)},
	} {
		elftest.Within(t, 8<<20, func() {
			if err := carry(t, c.file); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %q", c.name, err, c.want)
			}
		})
	}
}

func compressedZeros(t *testing.T, size int) []byte {
	t.Helper()
	section, err := compress(make([]byte, size))
	if err != nil {
		t.Fatal(err)
	}
	return section
}

func FuzzVersion4(f *testing.F) { fuzzCarry(f, "-gdwarf-4") }
func FuzzVersion5(f *testing.F) { fuzzCarry(f, "-gdwarf-5") }

func fuzzCarry(f *testing.F, version string) {
	program := filepath.Join(f.TempDir(), "program")
	testenv.Output(f, testenv.Need(f, "gcc"), "-O2", version, "testdata/sample.c", "-o", program)
	file, err := os.ReadFile(program)
	if err != nil {
		f.Fatal(err)
	}
	img, err := elfimage.Parse(file)
	if err != nil {
		f.Fatal(err)
	}
	var ranges []elftest.Range
	for _, s := range img.Sections {
		if s.IsDebugInfo() {
			ranges = append(ranges, elftest.Range{s.Off, s.Off + s.Size})
		}
	}
	elftest.AddEdits(f, ranges)
	f.Fuzz(func(t *testing.T, edits []byte) {
		elftest.Within(t, 16<<20, func() {
			if err := carry(t, elftest.Damage(file, ranges, edits)); err != nil && len(edits) == 0 {
				t.Error(err)
			}
		})
	})
}
