package arm64_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/verify/arm64"
)

func code(words ...uint32) (bytes []byte) {
	for _, w := range words {
		bytes = binary.LittleEndian.AppendUint32(bytes, w)
	}
	return bytes
}

func TestGoCounterSavesNothing(t *testing.T) {
	const addr, slot = 0x1000, 0x2018
	// stp, adrp x16, add x16, ldr x17, add x17, str x17 and ldp
	saving := code(0xa9bf47f0, 0xb0000010, 0x91006210, 0xf9400211, 0x91000631, 0xf9000211, 0xa8c147f0)
	rules := arm64.Rules()
	if got, ok := rules.ReadCounter(saving, addr, false); !ok || got.Slot != slot || got.Spent != 0 || got.Count != 7 {
		t.Errorf("the native counter gives %+v, %v", got, ok)
	}
	if got, ok := rules.ReadCounter(saving[4:], addr, true); !ok || got.Slot != slot || got.Spent != 1<<16|1<<17 {
		t.Errorf("Go's counter gives %+v, %v", got, ok)
	}
	if _, ok := rules.ReadCounter(saving, addr, true); ok {
		t.Error("a counter may store below a goroutine's stack pointer")
	}
}

func TestErratumNeedsItsWholeSequence(t *testing.T) {
	const page, store, sum, fromPage, fromOther = 0x90000001, 0xa9000fe2, 0x91000442, 0xf9400423, 0xf9400443
	for name, c := range map[string]struct {
		words []uint32
		want  []uint64
	}{
		"three instructions":    {[]uint32{page, store, fromPage}, []uint64{0xff8}},
		"four instructions":     {[]uint32{sum, page, store, sum, fromPage}, []uint64{0xffc}},
		"five instructions":     {[]uint32{page, store, sum, sum, fromPage}, nil},
		"no access in between":  {[]uint32{page, sum, fromPage}, nil},
		"another base":          {[]uint32{page, store, fromOther}, nil},
		"the start of the next": {[]uint32{sum, sum, page, store, fromPage}, nil},
		"the end of the code":   {[]uint32{page, store}, nil},
	} {
		if got := slices.Collect(arm64.Rules().Errata(code(c.words...), 0xff8)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %#x, want %#x", name, got, c.want)
		}
	}
}

func TestEveryLoadExclusiveIsFound(t *testing.T) {
	const ldar, stxr, casp, casa = 0xc8dffc22, 0xc8047c23, 0x48607c82, 0xc8e07c22
	others := code(ldar, stxr, casp, casa)
	for name, w := range map[string]uint32{"ldxrb": 0x085f7c22, "ldaxr": 0xc85ffc22, "ldxp": 0x887f0c22} {
		if got := arm64.Rules().NextExclusive(slices.Concat(others, code(w, ldar))); got != len(others) {
			t.Errorf("%s is found at %d, want %d", name, got, len(others))
		}
	}
}
