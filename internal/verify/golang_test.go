package verify_test

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"slices"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/testkit/testenv"
	"github.com/temper-opt/temper/internal/verify"
)

// goPair is a pair in which only the sample's own functions have copies.
type goPair struct {
	*pair
	old, now *gotables.Module
}

func newGoPair(t *testing.T, counting bool, flags ...string) goPair {
	t.Helper()
	skipIfShort(t)
	program := filepath.Join(t.TempDir(), "sample")
	args := slices.Concat([]string{"build", "-o", program}, flags, []string{"./testdata/gosample"})
	testenv.Output(t, testenv.Need(t, "go"), args...)
	only := []string{"main.measure", "main.order", "main.(*square).area"}
	p := rewrite(t, program, counting, temper.Selection{Only: only})
	return goPair{p, must(gotables.Read(p.before)), must(gotables.Read(p.after))}
}

// fromLaterRelease gives both files a version that has not been checked, such as go1.96.0 for go1.26.0.
func (p goPair) fromLaterRelease() goPair {
	p.Helper()
	renamed := func(img *elfimage.Image) *elfimage.Image {
		file := slices.Clone(img.Data)
		_, minor, _ := bytes.Cut(file[img.Section(".go.buildinfo").Off:], []byte("go1."))
		copy(minor, "9")
		return must(elfimage.Parse(file))
	}
	p.before, p.after = renamed(p.before), renamed(p.after)
	if _, err := p.check(func([]byte) {}); err != nil || !must(gotables.Read(p.before)).Unchecked {
		p.Fatalf("the renamed pair is not a right one of an unchecked release: %v", err)
	}
	return p
}

// fragment returns the first piece of a function's copy, and the address of its record.
func (p goPair) fragment(name string) (f *gotables.Func, record uint64) {
	p.Helper()
	return p.newFunction(name, func(f *gotables.Func) bool { return p.now.Name(f) == name })
}

// newFunction returns the first new function that matches, and the address of its record.
func (p goPair) newFunction(what string, match func(*gotables.Func) bool) (f *gotables.Func, record uint64) {
	p.Helper()
	for i := len(p.old.Funcs); i < len(p.now.Funcs); i++ {
		if f := &p.now.Funcs[i]; match(f) {
			offset := binary.LittleEndian.Uint32(p.now.Bytes(gotables.Records)[8*i+4:])
			return f, p.now.Pointer(gotables.Records) + uint64(offset)
		}
	}
	p.Fatalf("%s has no copy", what)
	return nil, 0
}

// table returns the address of the pc table whose offset is at the given one in a record.
func (p goPair) table(f *gotables.Func, offset int) uint64 {
	return p.now.Pointer(gotables.Values) + uint64(binary.LittleEndian.Uint32(f.Record[offset:]))
}

// pointer changes the address that a word starts with, wherever the file holds it.
func (p goPair) pointer(addr uint64, n byte) corruption {
	for _, r := range p.after.RelocationsIn(addr, addr+8) {
		addr = uint64(r.AddendAt)
	}
	return p.add(addr, n)
}

func TestEachKindOfGoCorruptionIsNamed(t *testing.T) {
	t.Parallel()
	for mode, p := range map[string]goPair{
		"exe":             newGoPair(t, false),
		"pie":             newGoPair(t, false, "-buildmode=pie"),
		"a later release": newGoPair(t, false).fromLaterRelease(),
	} {
		f, record := p.fragment("main.measure")
		tree := p.now.Pointer(p.now.FuncData) + uint64(binary.LittleEndian.Uint32(f.FuncData()[4*gotables.InlineTree:]))
		var method uint64
		for slot, target := range p.now.MethodSlots() {
			if target >= p.before.End() {
				method = slot
			}
		}
		const name, resume, frameSize, file, line, pcData = 4, 12, 16, 20, 24, 44
		for what, c := range map[string]struct {
			corruption
			want verify.Kind
		}{
			"a name":                {p.add(record+name, 1), verify.BadGoTable},
			"a frame size":          {p.add(p.table(f, frameSize)+2, 16), verify.BadGoTable},
			"a file":                {p.add(p.table(f, file), 2), verify.BadGoTable},
			"where a line ends":     {p.add(p.table(f, line)+1, 1), verify.BadGoTable},
			"an unsafe point":       {p.at(record+pcData, func(b []byte) { clear(b[:4]) }), verify.BadGoTable},
			"a stack map's index":   {p.add(p.table(f, pcData+4)+2, 2), verify.BadGoTable},
			"the stack maps":        {p.add(record+uint64(len(f.Record)-len(f.FuncData()))+4, 4), verify.BadGoTable},
			"the place of recovery": {p.at(record+resume, func(b []byte) { clear(b[:4]) }), verify.BadGoTable},
			"an inlined name":       {p.add(tree+4, 1), verify.BadGoTable},
			"an inline mark":        {p.at(tree+8, func(b []byte) { clear(b[:4]) }), verify.BadGoTable},
			"an old pc table":       {p.add(p.table(&p.now.Funcs[9], line), 2), verify.BadGoTable},
			"an old stack map":      {p.add(p.now.Pointer(p.now.FuncData)+8, 1), verify.BadGoTable},
			"the header":            {p.add(p.now.Table.Start+8, 1), verify.BadGoTable},
			"findfunctab":           {p.add(p.now.Pointer(gotables.Buckets)+5, 9), verify.BadGoTable},
			"the last pc":           {p.pointer(p.now.At(gotables.MaxPC), 1), verify.BadGoTable},
			"the end of the text":   {p.pointer(p.now.At(gotables.EndText), 1), verify.BadGoTable},
			"gofunc":                {p.pointer(p.now.At(p.now.FuncData), 8), verify.BadGoTable},
			"the header's text":     {p.add(p.now.Table.Start+24, 1), verify.BadGoTable},
			"the end of the data":   {p.pointer(p.now.At(gotables.EndText+4), 8), verify.BadGoTable},
			"an interface's method": {p.pointer(method, 1), verify.BadPatch},
			"the FIPS module":       {p.add(p.old.Checksummed[0].Start, 1), verify.StrayChange},
		} {
			p.wantViolation(what+" of "+mode, c.corruption, c.want)
		}
	}
}

func TestGoCounterThatKeepsFlagsHasItsOwnFrameAndIsNotPreempted(t *testing.T) {
	t.Parallel()
	p := newGoPair(t, true)
	push := p.findInserted(isa.Push)
	f := p.now.Find(push.addr)
	at := func(table gotables.Table, addr uint64) int32 {
		return p.now.Rows(f, table, nil).At(uint32(addr - f.Entry))
	}
	if before, after := at(gotables.FrameSize, push.addr), at(gotables.FrameSize, push.last()+1); after != before+8 {
		t.Errorf("the frame size goes from %d to %d over a push", before, after)
	}
	if got := at(gotables.UnsafePoint, push.last()+1); got != gotables.Unsafe {
		t.Errorf("the unsafe point value after the push is %d", got)
	}
}

// Whatever byte of a copy's record or pc tables changes, the checker refuses the file, or the program runs as before.
func TestNoChangedByteOfGoTablesEscapes(t *testing.T) {
	t.Parallel()
	p := newGoPair(t, false)
	f, record := p.fragment("main.measure")
	oldLen, newLen := p.old.Len(gotables.Values), p.now.Len(gotables.Values)
	addrs := appendRange(nil, record, uint64(len(f.Record)))
	addrs = appendRange(addrs, p.now.Pointer(gotables.Values)+oldLen, newLen-oldLen)
	p.flipEach(addrs, bitByAddress)
}
