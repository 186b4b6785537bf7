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
	origins, patches := &origin.Map{}, []uint64(nil)
	if text, to := img.Section(".text"), uint32(img.End()); text != nil {
		origins.Spans = []origin.Span{{New: to, Old: uint32(text.Addr), Kind: origin.Copied}, {New: to + uint32(text.Size)}}
		for at := uint64(0); at < text.Size; at += 16 {
			patches = append(patches, text.Addr+at)
		}
	}
	rewrite := Rewrite{Original: img, Origins: origins, Patches: patches}
	return Carry(t.Context(), parallel.NewBudget(0), elfimage.NewWriter(img, nil), rewrite)
}

func sized(body []byte) []byte { return append(wire.AppendFixed(nil, uint64(len(body)), 4), body...) }

func TestDWARFOutOfProportionIsDropped(t *testing.T) {
	const (
		withLines   = "\x01\x11\x00\x10\x17\x00\x00\x00"
		lineFields  = "\x01\x01\x01\xfb\x0e\x0d\x00\x01\x01\x01\x01\x00\x00\x00\x01\x00\x00\x01"
		withoutEnd  = "\x01\x11\x00\x3f\x19\x00\x00"
		zstdSection = uint64(elf.COMPRESS_ZSTD)
	)
	unit := func(abbreviations int) []byte {
		return sized(append(wire.AppendFixed([]byte{4, 0}, uint64(abbreviations), 4), 8, 1, 0, 0, 0, 0))
	}
	lines := func(lists, program []byte) []byte {
		return sized(slices.Concat([]byte{5, 0, 8, 0}, sized(append([]byte(lineFields), lists...)), program))
	}
	file := func(info, abbreviations, lines []byte) []byte {
		return elftest.Build(t, elftest.Section{Name: infoSection, Data: info},
			elftest.Section{Name: abbreviationSection, Data: abbreviations}, elftest.Section{Name: lineSection, Data: lines})
	}
	var staggered []byte
	for i := range 2000 {
		staggered = append(staggered, unit(i*len(withoutEnd))...)
	}
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	bomb := encoder.EncodeAll(make([]byte, 32<<20), wire.AppendFixed(wire.AppendFixed(wire.AppendFixed(nil, zstdSection, 8), 32<<20, 8), 1, 8))
	for _, c := range []struct {
		name, want string
		file       []byte
	}{
		{"a count of folders", "list of files", file(unit(0), []byte(withLines), lines(wire.AppendUnsigned([]byte{1, 1, 8}, 1<<26), nil))},
		{"a shared line program", "far more", file(bytes.Repeat(unit(0), 2000), []byte(withLines), lines(make([]byte, 4), bytes.Repeat([]byte{lineNegateStmt}, 20_000)))},
		{"overlapping abbreviations", "far more", file(staggered, bytes.Repeat([]byte(withoutEnd), 2000), nil)},
		{"compression of two sections", "far more", elftest.Build(t,
			elftest.Section{Name: abbreviationSection, Flags: elf.SHF_COMPRESSED, Data: compressedZeros(t, 16<<20)},
			elftest.Section{Name: infoSection, Flags: elf.SHF_COMPRESSED, Data: compressedZeros(t, 16<<20)},
			elftest.Section{Name: ".padding", Data: make([]byte, 300<<10)},
		)},
		{"compression", "far more", elftest.Build(t, elftest.Section{Name: infoSection, Flags: elf.SHF_COMPRESSED, Data: bomb})},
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
