package verify_test

import (
	"debug/elf"
	"encoding/binary"
	"testing"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/verify"
)

func TestWrongTablesOfNamesAndFramesAreFound(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	p := newPair(t, false, "-rdynamic", "-Wl,--hash-style=gnu", "-Wa,--gsframe")
	p.checkLabelsAreChecked()
	p.checkSFrameIsChecked()
}

func (p *pair) checkLabelsAreChecked() {
	const infoAt, sectionAt, valueAt, sizeAt = 4, 6, 8, 16
	labels, hashes := p.after.Section(elfimage.LabelSection), p.after.Section(".temper.gnu.hash")
	names := p.after.Labels()
	firstWord := hashes.Addr + hashes.Size - 4*uint64(len(names))
	hash := uint32(5381)
	for _, c := range []byte(names[0].Name) {
		hash = hash*33 + uint32(c)
	}
	for what, c := range map[string]corruption{
		"a label's hash to its name's": p.at(firstWord, func(b []byte) { binary.LittleEndian.PutUint32(b, hash&^1) }),
		"the end of the last chain":    p.flip(hashes.Addr+hashes.Size-4, 0),
		"an old symbol's hash":         p.flip(firstWord-4, 5),
		"the filter":                   p.flip(hashes.Addr+16, 0),
		"a label's binding":            p.flip(labels.Addr+infoAt, 4),
		"a label's section":            p.add(labels.Addr+sectionAt, 1),
		"a label's address":            p.add(labels.Addr+valueAt+3, 1),
		"a label's size":               p.add(labels.Addr+sizeAt+3, 1),
		"a label's name":               p.add(labels.Addr+3, 1),
	} {
		p.wantViolation(what, c, verify.BadHeader)
	}
}

func (p *pair) checkSFrameIsChecked() {
	const headerSize, flagsAt, countAt = 28, 3, 8
	table, old := p.after.Section(elfimage.SFrameSection), p.before.Section(elfimage.SFrameSection)
	for what, c := range map[string]corruption{
		"a copy's row":            p.add(table.Addr+table.Size-1, 8),
		"an old function's start": p.add(table.Addr+headerSize, 1),
		"the number of functions": p.add(table.Addr+countAt, 0xff),
		"the mark of sorting":     p.flip(table.Addr+flagsAt, 0),
		"the segment to the old table": p.segment(elfimage.SegmentSFrame, func(s *elf.Prog64) {
			s.Vaddr, s.Off, s.Filesz, s.Memsz = old.Addr, old.Off, old.Size, old.Size
		}),
	} {
		p.wantViolation(what, c, verify.BadUnwind)
	}
}
