package arm64

import (
	"testing"

	"github.com/temper-opt/temper/internal/base/wire"
)

// evaluate runs the operations of a DWARF expression that followPatch has, with code as all of memory.
func evaluate(t *testing.T, expression, code []byte, stack ...uint64) []uint64 {
	t.Helper()
	for r := (wire.Reader{Data: expression}); r.Left() > 0; {
		top := len(stack) - 1
		switch op := r.Byte(); op {
		case 0x08, 0x0c: // const1u, const4u
			stack = append(stack, r.Fixed(1<<((op-0x08)/2)))
		case 0x30, 0x32: // lit0, lit2
			stack = append(stack, uint64(op-0x30))
		case 0x12, 0x14: // dup, over
			stack = append(stack, stack[top-int(op-0x12)/2])
		case 0x15: // pick
			stack = append(stack, stack[top-int(r.Byte())])
		case 0x16: // swap
			stack[top-1], stack[top] = stack[top], stack[top-1]
		case 0x17: // rot
			stack[top-2], stack[top-1], stack[top] = stack[top], stack[top-2], stack[top-1]
		case 0x94: // deref_size
			memory := wire.Reader{Data: code[stack[top]:]}
			stack[top] = memory.Fixed(int(r.Byte()))
		default:
			stack = append(stack[:top-1], combine(t, op, stack[top-1], stack[top]))
		}
	}
	return stack
}

func combine(t *testing.T, op byte, a, b uint64) uint64 {
	t.Helper()
	var equal uint64
	if a == b {
		equal = 1
	}
	results := map[byte]uint64{
		0x1e: a * b, 0x21: a | b, 0x22: a + b, 0x24: a << b, 0x25: a >> b, 0x27: a ^ b, 0x29: equal,
	}
	result, isKnown := results[op]
	if !isKnown {
		t.Fatalf("the operation %#x is not known", op)
	}
	return result
}

func TestDebuggerFollowsEveryKindOfPatch(t *testing.T) {
	const entry, ahead, back = 8, Jump | 0x100, Jump | 0x3ffffff
	for name, c := range map[string]struct {
		first, second Word
		want          uint64
	}{
		"a jump":                   {ahead, Nop, entry + 0x400},
		"the longest jump":         {Jump | 0x1ffffff, Nop, entry + 1<<27 - Len},
		"a marker and a jump":      {MarkCalls, ahead, entry + Len + 0x400},
		"a signature and a jump":   {Word(paciasp), ahead, entry + 0x400},
		"the other key and a jump": {Word(pacibsp), ahead, entry + 0x400},
		"a marker alone":           {MarkCalls, Nop, entry},
		"other work and a jump":    {Nop, ahead, entry},
		"a jump back":              {back, Nop, entry},
		"a call":                   {Call | 0x100, Nop, entry},
	} {
		got := evaluate(t, followPatch(), Append(nil, Nop, Nop, c.first, c.second), entry)
		if len(got) != 1 || got[0] != c.want {
			t.Errorf("%s: got %#x, want %#x", name, got, c.want)
		}
	}
}
