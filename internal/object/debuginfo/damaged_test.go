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

// carry extends a file's DWARF as if its code had moved in one piece, and had a patch at every 16th byte.
func carry(t *testing.T, file []byte) error {
	img, err := elfimage.Parse(file)
	if err != nil {
		t.Fatal(err)
	}
	rewrite := Rewrite{Original: img, Debug: img, Origins: &origin.Map{}}
	rewrite.EntryBefore = func(old uint64) uint64 { return old }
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

// debug/dwarf takes the number of a file's folder for an int, and indexes with it even if that is negative.
func TestDamageOnWhichTheParserPanicsIsAnError(t *testing.T) {
	const defineFile = 3
	version4 := []byte{4, 0}
	strayFile := append(wire.AppendUnsigned([]byte("a\x00"), 1<<63), 0, 0)
	definition := append([]byte{lineExtended, byte(1 + len(strayFile)), defineFile}, strayFile...)
	for where, lines := range map[string][]byte{
		"header":  lineProgram(version4, slices.Concat([]byte{0}, strayFile, []byte{0}), nil),
		"program": lineProgram(version4, []byte{0, 0}, definition),
	} {
		if err := carry(t, fileWith(t, unitWith(0), []byte(withLines), lines)); err == nil {
			t.Errorf("a file in no folder passes in the %s", where)
		}
	}
}

func TestOwnFaultIsNotTakenForDamage(t *testing.T) {
	const code = 0x1000
	sequence := wire.AppendFixed([]byte{lineExtended, 1 + addressSize, lineSetAddress}, code, addressSize)
	sequence = append(sequence, lineCopy, lineAdvancePC, 8, lineExtended, 1, lineEndSequence)
	lines := lineProgram([]byte{4, 0}, []byte{0, 0}, sequence)
	file := fileWith(t, unitWith(0), []byte(withLines), lines)
	if err := carry(t, file); err != nil {
		t.Fatal(err)
	}
	img, err := elfimage.Parse(file)
	if err != nil {
		t.Fatal(err)
	}
	s, err := open(img)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if recover() == nil {
			t.Errorf("a source without its moves gives no panic, but the error %v", err)
		}
	}()
	_, err = s.readUnits(t.Context(), parallel.NewBudget(1))
}

func TestDWARFOutOfProportionIsDropped(t *testing.T) {
	const (
		withoutEnd  = "\x01\x11\x00\x3f\x19\x00\x00"
		zstdSection = uint64(elf.COMPRESS_ZSTD)
	)
	version5 := []byte{5, 0, addressSize, 0}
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
	manyUnits := bytes.Repeat(unitWith(0), 2000)
	manyFolders := lineProgram(version5, wire.AppendUnsigned([]byte{1, 1, 8}, 1<<26), nil)
	longProgram := lineProgram(version5, make([]byte, 4), bytes.Repeat([]byte{lineNegateStmt}, 20_000))
	for _, c := range []struct {
		name, want string
		file       []byte
	}{
		{"a count of folders", "list of files", fileWith(t, unitWith(0), []byte(withLines), manyFolders)},
		{"a shared line program", "far more", fileWith(t, manyUnits, []byte(withLines), longProgram)},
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
		if s.IsDebugInfo() && !strings.Contains(s.Name, "loc") {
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
