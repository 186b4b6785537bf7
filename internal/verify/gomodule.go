package verify

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/object/gotables"
)

// checkGoModule shows that the Go runtime finds in the new table all that it found in the old, and the copies after it.
func (c *checker) checkGoModule(context.Context) (err error) {
	c.oldGo, err = gotables.Read(c.before)
	if err == nil && c.oldGo != nil {
		c.newGo, err = gotables.Read(c.after)
	}
	if err != nil {
		return violation(BadGoTable, 0, "the file "+err.Error())
	}
	if c.oldGo == nil {
		return nil
	}
	if c.newGo == nil || c.newGo.Addr != c.oldGo.Addr {
		return violation(BadGoTable, c.oldGo.Addr, "the module is missing")
	}
	if c.newGo.Layout != c.oldGo.Layout {
		return violation(BadGoTable, c.oldGo.Addr, "the module's fields have other meanings than the original's")
	}
	if c.newGo.Table == c.oldGo.Table { // no Go function has a copy
		return c.checkChecksummed()
	}
	c.replaced = map[uint64]bool{}
	for addr := c.oldGo.Addr; addr < c.oldGo.Fields().End; addr += 8 {
		c.replaced[addr] = true
	}
	for slot := range c.oldGo.MethodSlots() {
		c.replaced[slot] = true
	}
	if s := c.before.SectionAt(c.oldGo.Table.Start); s != nil && c.isGone(s) {
		c.dropped = append(c.dropped, c.oldGo.Table)
	}
	for _, check := range []func() error{
		c.checkGoFields, c.checkGoContent, c.checkGoHeader, c.checkGoBuckets, c.checkGoText, c.checkChecksummed,
	} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// checkGoFields shows that no other word of the module has changed than those that the other checks read.
func (c *checker) checkGoFields() error {
	old, now := c.oldGo, c.newGo
	slicesOfNewLength := []gotables.Field{gotables.Values, gotables.Records, gotables.Index, old.TextSections()}
	mayChange := []gotables.Field{
		gotables.Header, gotables.Names, gotables.Units, gotables.Files,
		gotables.Buckets, gotables.MaxPC, gotables.EndText,
	}
	if old.HoldsFuncData() {
		mayChange = append(mayChange, old.FuncData, old.EndTable)
	}
	for _, f := range slicesOfNewLength {
		mayChange = append(mayChange, f, f+1, f+2)
		if now.Len(f) != now.Len(f+1) {
			return violation(BadGoTable, now.At(f), "a slice's length and capacity differ")
		}
	}
	for f := gotables.Field(0); old.At(f) < old.Fields().End; f++ {
		sameBytes := bytes.Equal(c.before.From(old.At(f))[:8], c.after.From(old.At(f))[:8])
		same := sameBytes && old.Pointer(f) == now.Pointer(f)
		if !same && !slices.Contains(mayChange, f) {
			return violation(BadGoTable, old.At(f), "a field of the module differs")
		}
	}
	return nil
}

// checkGoContent shows that each part starts with its old bytes, and that each old function keeps its record.
func (c *checker) checkGoContent() error {
	old, now := c.oldGo, c.newGo
	for _, f := range []gotables.Field{gotables.Names, gotables.Units, gotables.Files, gotables.Values} {
		if !bytes.HasPrefix(now.Bytes(f), old.Bytes(f)) {
			return violation(BadGoTable, now.Pointer(f), "names, files or pc tables of the original differ")
		}
	}
	if old.HoldsFuncData() {
		start, size := now.Pointer(old.FuncData), old.Pointer(gotables.Buckets)-old.Pointer(old.FuncData)
		original := c.before.From(old.Pointer(old.FuncData))[:size]
		if start%8 != 0 || start+size > now.Table.End || !bytes.HasPrefix(c.after.From(start), original) {
			return violation(BadGoTable, start, "the funcdata of the original differ")
		}
	}
	if len(now.Funcs) < len(old.Funcs)+2 {
		return violation(BadGoTable, now.Table.Start, "functions are missing")
	}
	for i, f := range old.Funcs {
		other := &now.Funcs[i]
		if other.Entry != f.Entry || other.End != f.End || !bytes.Equal(other.Record, f.Record) {
			return violation(BadGoTable, f.Entry, "the original's record is missing or changed")
		}
	}
	if gap := &now.Funcs[len(old.Funcs)]; gap.Entry != old.Code.End || gap.End != gap.Entry {
		return violation(BadGoTable, gap.Entry, "the original's last function does not end where it did")
	}
	return nil
}

// checkGoHeader shows that tools, which start from the section, find the table that the runtime uses.
func (c *checker) checkGoHeader() error {
	const textStart, firstOffset = 3, 4
	now, section := c.newGo, c.after.Section(gotables.Section)
	if section == nil || section.Addr != now.Table.Start || section.Addr+section.Size < now.Table.End {
		return violation(BadGoTable, now.Table.Start, "its section is not the table")
	}
	word := func(index int) uint64 { return binary.LittleEndian.Uint64(c.after.Content(section)[8*index:]) }
	right := word(1) == uint64(len(now.Funcs))
	parts := []gotables.Field{gotables.Names, gotables.Units, gotables.Files, gotables.Values, gotables.Records}
	for i, f := range parts {
		right = right && section.Addr+word(firstOffset+i) == now.Pointer(f)
	}
	start, _ := c.after.Pointer(now.Pointer(gotables.Header) + 8*textStart)
	if !right || now.ChecksTextStart && start != now.Pointer(gotables.Text) {
		return violation(BadGoTable, section.Addr, "its header does not match it")
	}
	return nil
}

// checkGoBuckets shows that the runtime's search for a pc never starts past its function.
func (c *checker) checkGoBuckets() error {
	const subBucketSize = gotables.BucketSize / gotables.SubBuckets
	now := c.newGo
	buckets := c.after.From(now.Pointer(gotables.Buckets))
	for n := uint64(0); now.Code.Start+n*subBucketSize < now.Code.End; n++ {
		pc, at := now.Code.Start+n*subBucketSize, n/gotables.SubBuckets*gotables.BucketEntrySize
		if at+gotables.BucketEntrySize > uint64(len(buckets)) {
			return violation(BadGoTable, pc, "findfunctab ends before it")
		}
		first := uint64(binary.LittleEndian.Uint32(buckets[at:])) + uint64(buckets[at+4+n%gotables.SubBuckets])
		if first >= uint64(len(now.Funcs)) || now.Funcs[first].Entry > pc {
			return violation(BadGoTable, pc, "findfunctab leads past its function")
		}
	}
	return nil
}

// checkGoText shows that the runtime takes no native function for Go's that it did not before.
func (c *checker) checkGoText() error {
	old, now := c.oldGo, c.newGo
	text, sections := now.Pointer(gotables.Text), now.TextSections()
	taken, end := gotables.Range{Start: old.Code.End, End: now.Code.End}, old.Pointer(gotables.EndText)
	right := now.Pointer(sections) == old.Pointer(sections) && now.Len(sections) == old.Len(sections)
	if list := c.after.From(now.Pointer(sections)); now.Len(sections) == 2 && len(list) >= 2*gotables.TextSectionSize {
		taken.Start = now.Funcs[len(old.Funcs)+1].Entry
		end = now.Code.End
		right = true
		for i, want := range []gotables.Range{{Start: text, End: old.Code.End}, taken} {
			at := uint64(i) * gotables.TextSectionSize
			base, _ := c.after.Pointer(now.Pointer(sections) + at + 16)
			from, to := binary.LittleEndian.Uint64(list[at:]), binary.LittleEndian.Uint64(list[at+8:])
			right = right && base == want.Start && text+from == want.Start && text+to == want.End
		}
	}
	if !right || now.Pointer(gotables.EndText) != end {
		return violation(BadGoTable, now.At(sections), "the sections of the text are not the old code and the copies")
	}
	for _, fde := range c.newFrames.FDEs {
		if taken.Contains(fde.Start) {
			return violation(BadGoTable, fde.Start, "the runtime would take this native function for Go's")
		}
	}
	return nil
}

func (c *checker) checkChecksummed() error {
	for _, r := range c.oldGo.Checksummed {
		old := c.before.From(r.Start)
		old = old[:min(uint64(len(old)), r.End-r.Start)]
		if !bytes.HasPrefix(c.after.From(r.Start), old) {
			return violation(StrayChange, r.Start, "the FIPS module differs, so its checksum fails")
		}
	}
	return nil
}

// checkMethods shows that each slot of an interface table still leads to its method.
func (c *checker) checkMethods(context.Context) error {
	if c.oldGo == nil {
		return nil
	}
	for slot, method := range c.oldGo.MethodSlots() {
		now, _ := c.after.ConstantPointer(slot)
		if _, err := c.follow(transfer{kind: BadPatch, from: slot, to: now, old: method}); err != nil {
			return err
		}
		c.entered.add(now)
	}
	return nil
}
