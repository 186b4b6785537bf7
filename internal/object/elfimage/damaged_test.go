package elfimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// repeatFirstSection adds n copies of a section's header to a file from elftest.Build.
func repeatFirstSection(file []byte, n int) []byte {
	const tableAt, countAt = 40, 60
	header := file[binary.LittleEndian.Uint64(file[tableAt:])+sectionHeaderSize:][:sectionHeaderSize]
	file = append(file, bytes.Repeat(header, n)...)
	binary.LittleEndian.PutUint16(file[countAt:], binary.LittleEndian.Uint16(file[countAt:])+uint16(n))
	return file
}

func TestFilesThatMultiplyWorkAreRefused(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	for want, file := range map[string][]byte{
		"the limits are":        repeatFirstSection(elftest.Build(t, elftest.Section{}), maxSections),
		"headers describe":      repeatFirstSection(elftest.Build(t, elftest.Section{Data: []byte(long)}), 1000),
		"names of its sections": repeatFirstSection(elftest.Build(t, elftest.Section{Name: long}), 1000),
		"names of its symbols": elftest.Build(t,
			elftest.Section{Type: elf.SHT_STRTAB, Data: []byte(long)},
			elftest.Section{Type: elf.SHT_SYMTAB, Link: 1, Data: make([]byte, 1000*symbolSize)}),
	} {
		elftest.Within(t, 16*len(file), func() {
			if _, err := Parse(file); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

// FuzzImage damages the headers and tables of a program, reads it, and writes it with a new segment.
func FuzzImage(f *testing.F) {
	file, err := os.ReadFile(testenv.Need(f, "true"))
	if err != nil {
		f.Fatal(err)
	}
	whole, err := Parse(file)
	if err != nil {
		f.Fatal(err)
	}
	ranges := []elftest.Range{{0, headerSize}, {headerSize, headerSize + uint64(len(whole.Segments))*segmentHeaderSize}}
	ranges = append(ranges, slices.Repeat([]elftest.Range{{whole.Header.Shoff, uint64(len(file))}}, 4)...)
	for _, s := range whole.Sections {
		if !s.is(elf.SHT_PROGBITS) && s.InFile() {
			ranges = append(ranges, elftest.Range{s.Off, s.Off + s.Size})
		}
	}
	elftest.AddEdits(f, ranges)
	f.Fuzz(func(t *testing.T, edits []byte) {
		elftest.Within(t, 64*len(file)+4*slack, func() {
			img, err := Parse(elftest.Damage(file, ranges, edits))
			if err != nil {
				return
			}
			img.Soname()
			img.Probes()
			img.Payload()
			img.Fingerprint()
			for _, r := range img.Relocations {
				img.Pointee(r)
				img.ConstantPointer(r.Addr)
			}
			w := NewWriter(img, func(uint64, uint64) bool { return false })
			w.Add(".new", elf.PF_R, 1).Fill([]byte{1})
			if w.StartAt(img.Start()) == nil {
				_, _ = w.Bytes()
			}
		})
	})
}
