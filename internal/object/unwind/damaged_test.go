package unwind

import (
	"bytes"
	"debug/elf"
	"errors"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
)

const (
	sampleCode    = 256
	sampleProgram = "\x41\x0e\x10\x86\x02\x43\x0d\x06\x0a\x50\x0c\x07\x08\x41\x0b\x10\x03\x02\x76\x78\x2e\x10"
	// Two call sites, a catch clause and a specification.
	sampleLSDA = "\xff\x03\x12\x01\x08" + "\x04\x05\x20\x01\x10\x05\x30\x03" +
		"\x01\x00\x7f\x7d" + "\x10\x00\x40\x00" + "\x01\x00"
)

// sampleFrames returns an .eh_frame for the code and exception table that readSample puts in a file.
func sampleFrames(program string) []byte {
	return framesWith("\x01\x78\x10", "\x0c\x07\x08\x90\x01", program)
}

// framesWith is sampleFrames for a CIE with the given alignments and return column, and initial instructions.
func framesWith(factors, initial, program string) []byte {
	return augmentedFrames("zPLR", factors, initial, program)
}

// augmentedFrames is framesWith for an augmentation that may have more letters, which take no data.
func augmentedFrames(letters, factors, initial, program string) []byte {
	record := func(b, body []byte) []byte { return append(wire.AppendFixed(b, uint64(len(body)), 4), body...) }
	cie := record(nil, []byte("\x00\x00\x00\x00\x01"+letters+"\x00"+factors+"\x07\x03\x00\x10\x40\x00\x03\x03"+initial))
	fde := wire.AppendFixed(nil, uint64(len(cie)+4), 4)
	fde = wire.AppendFixed(fde, elftest.FirstAddress, 4)
	fde = wire.AppendFixed(fde, sampleCode, 4)
	fde = wire.AppendFixed(append(fde, 4), elftest.FirstAddress+sampleCode, 4)
	return record(cie, append(fde, program...))
}

func readSample(t testing.TB, frames, lsda []byte) (*Frames, error) {
	return Read(sampleImage(t, frames, lsda))
}

func sampleImage(t testing.TB, frames, lsda []byte) *elfimage.Image {
	img, err := elfimage.Parse(elftest.Build(t,
		elftest.Section{Name: ".text", Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Data: make([]byte, sampleCode)},
		elftest.Section{Name: ".gcc_except_table", Flags: elf.SHF_ALLOC, Data: lsda},
		elftest.Section{Name: elfimage.FrameSection, Flags: elf.SHF_ALLOC, Data: frames}))
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func readLSDA(t testing.TB, lsda []byte) (*LSDA, error) {
	f, err := readSample(t, sampleFrames(sampleProgram), lsda)
	if err != nil {
		t.Fatal(err)
	}
	return f.LSDA(&f.FDEs[0])
}

func TestExceptionTablesOutOfProportionAreRefused(t *testing.T) {
	if table, err := readLSDA(t, []byte(sampleLSDA)); err != nil || len(table.Sites) != 2 || len(table.Types) != 1 {
		t.Fatalf("the sample reads as %+v, %v", table, err)
	}
	const large = 2 * maxHandlers
	withSites := func(sites []byte) []byte { return wire.AppendText([]byte("\xff\xff\x01"), string(sites)) }
	unendedList := []byte(sampleLSDA[:len(sampleLSDA)-1])
	for name, lsda := range map[string][]byte{
		"empty sites":      withSites(make([]byte, large)),
		"a distant action": append(withSites(wire.AppendUnsigned([]byte{0, 1, 1}, large)), make([]byte, large+1)...),
		"a padded number":  slices.Concat(withSites([]byte{0, 1, 1, 1}), bytes.Repeat([]byte{0x80}, 100), []byte{0, 0}),
		"a long list":      slices.Concat(unendedList, bytes.Repeat([]byte{1}, large), []byte{0}),
	} {
		if _, err := readLSDA(t, lsda); !errors.Is(err, ErrUnknownLSDA) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestEndlessRowsAreRefused(t *testing.T) {
	for _, program := range [][]byte{
		bytes.Repeat([]byte{cfaAdvance | 1}, maxRows),
		bytes.Repeat([]byte{cfaRememberState}, maxRemembered+1),
	} {
		f, err := readSample(t, sampleFrames(string(program)), nil)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := f.Rows(&f.FDEs[0], nil); !errors.Is(err, ErrUnknownRule) {
			t.Errorf("instruction %#x: got %v", program[0], err)
		}
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(sampleFrames(sampleProgram))
	f.Fuzz(func(t *testing.T, section []byte) {
		frames, err := readSample(t, section, []byte(sampleLSDA))
		if err != nil {
			return
		}
		for i := range frames.FDEs {
			fde := &frames.FDEs[i]
			_, _ = frames.LSDA(fde)
			rows, err := frames.Rows(fde, nil)
			if err == nil && (rows.Index(fde.Start) != 0 || rows.Index(fde.End-1) != len(rows)-1) {
				t.Errorf("the rows %+v do not cover %+v", rows, fde)
			}
		}
		frames.encode(elftest.Base, slices.Clone(frames.FDEs), nil)
	})
}

// FuzzLSDA also shows that a table that was read can be written and read again.
func FuzzLSDA(f *testing.F) {
	f.Add([]byte(sampleLSDA))
	f.Fuzz(func(t *testing.T, lsda []byte) {
		table, err := readLSDA(t, lsda)
		hasStrayPad := func(s CallSite) bool { return s.Pad == 1 || s.Pad > elfimage.AddressLimit }
		if err != nil || slices.ContainsFunc(table.Sites, hasStrayPad) {
			return
		}
		written := appendLSDA(nil, elftest.FirstAddress+sampleCode, elftest.FirstAddress, table)
		if again, err := readLSDA(t, written); err != nil || !slices.Equal(again.Sites, table.Sites) {
			t.Errorf("%+v comes back as %+v, %v", table, again, err)
		}
	})
}
