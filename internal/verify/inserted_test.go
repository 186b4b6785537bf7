package verify

import (
	"debug/elf"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// Only the proof of a dispatch looks at where a guard's branch goes, so a guard may stand before nothing else.
func TestGuardStandsOnlyBeforeADispatch(t *testing.T) {
	const start, old = 0x2000, 0x1000
	guard := []byte{0x48, 0x83, 0xf8, 0x04, 0x73, 0x40} // cmp $4, %rax; jae
	for name, test := range map[string]struct {
		next []byte
		want bool
	}{
		"movslq (%rdx,%rax,4), %rax": {[]byte{0x48, 0x63, 0x04, 0x82}, true},
		"jmp *table(,%rax,8)":        {[]byte{0xff, 0x24, 0xc5, 0, 0x30, 0, 0}, true},
		"call *slot(%rip)":           {[]byte{0xff, 0x15, 0, 1, 0, 0}, false},
		"jmp *slot(%rip)":            {[]byte{0xff, 0x25, 0, 1, 0, 0}, false},
	} {
		code := slices.Concat(guard, test.next)
		next, end := uint32(start+len(guard)), uint32(start+len(code))
		c := &checker{arch: decode.ArchOf(elf.EM_X86_64), newCode: code, starts: newAddressSet(start, uint64(end))}
		segment := elf.Prog64{Type: uint32(elf.PT_LOAD), Vaddr: old, Filesz: uint64(len(test.next))}
		c.before = &elfimage.Image{Data: test.next, Segments: []elf.Prog64{segment}}
		c.origins = &origin.Map{Spans: []origin.Span{
			{New: start, Old: old, Kind: origin.Inserted},
			{New: next, Old: old, Kind: origin.Recoded},
			{New: end, Kind: origin.Gap},
		}}
		c.spanIndex = newSpanIndex(c.origins.Spans)
		for _, addr := range []uint64{start, start + 4, uint64(next)} {
			c.starts.add(addr)
		}
		compare, _ := c.newAt(start, 0)
		if got := c.isGuard(&compare); got != test.want {
			t.Errorf("before %s, isGuard is %v", name, got)
		}
	}
}
