package amd64

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/object/gotables"
)

// adapterStep is some bytes of an adapter. If to is not zero, an instruction then ends with the distance to there.
type adapterStep struct {
	bytes string
	to    uint64
}

// ReadGoAdapter knows one sequence for each kind of look-up. Both end in a jump to the look-up, and change only the
// flags, %r8 to %r11, which hold no argument, and %rax, which holds the first.
func (*rules) ReadGoAdapter(
	code []byte, addr uint64, module *gotables.Module, lookup gotables.Lookup,
) (size uint64, ok bool) {
	steps := tableReaderSteps(module, lookup.Entry)
	if lookup.Kind == gotables.FindsRecord {
		steps = finderSteps(module, lookup.Entry)
	}
	var want []byte
	for _, step := range steps {
		want = append(want, step.bytes...)
		if step.to != 0 {
			end := addr + uint64(len(want)) + 4
			want = binary.LittleEndian.AppendUint32(want, uint32(step.to-end))
		}
	}
	return uint64(len(want)), bytes.HasPrefix(code, want)
}

// finderSteps has the pc in %rax.
func finderSteps(m *gotables.Module, lookup uint64) []adapterStep {
	return slices.Concat(
		[]adapterStep{{"\x49\x89\xc3", 0}}, // r11 = rax
		searchSteps(m, lookup),
		[]adapterStep{
			{"\x31\xc0\x41\x83\xf8\xff\x0f\x84", lookup}, // rax = 0; done if r8d names no original
			{"\x48\x8b\x05", m.At(gotables.Text)},        // rax = text
			{"\x4c\x01\xc0\xe9", lookup},                 // rax += r8
		})
}

// tableReaderSteps has the record in %rax, its module in %rbx, and the pc in %rcx.
func tableReaderSteps(m *gotables.Module, lookup uint64) []adapterStep {
	return slices.Concat(
		[]adapterStep{
			{"\x4c\x8d\x15", m.Addr},         // r10 = this module
			{"\x4c\x39\xd3\x0f\x85", lookup}, // done unless rbx == r10
			{"\x49\x89\xcb", 0},              // r11 = rcx
		},
		searchSteps(m, lookup),
		[]adapterStep{{"\x44\x3b\x00\x49\x0f\x44\xc1\xe9", lookup}}, // rax = r9 if r8d is the entry in rax's record
	)
}

// searchSteps is runtime.findfunc for the pc in %r11, if that lies between the old and the new end of the code.
func searchSteps(m *gotables.Module, lookup uint64) []adapterStep {
	return []adapterStep{
		{"\x4c\x3b\x1d", m.At(gotables.MaxPC)},
		{"\x0f\x83", lookup}, // done if r11 >= maxpc
		{"\x4c\x8d\x05", m.Code.End},
		{"\x4d\x39\xc3\x0f\x82", lookup},                    // done if r11 < the old maxpc
		{"\x4d\x89\xd8\x4c\x2b\x05", m.At(gotables.MinPC)},  // r8 = r11 - minpc
		{"\x4d\x89\xc1\x49\xc1\xe9\x0c\x4d\x6b\xc9\x14", 0}, // r9 = r8 / 4096 * 20
		{"\x4c\x03\x0d", m.At(gotables.Buckets)},            // r9 += findfunctab
		{"\x41\xc1\xe8\x08\x41\x83\xe0\x0f", 0},             // r8 = r8 / 256 % 16
		{"\x47\x0f\xb6\x44\x01\x04\x45\x03\x01", 0},         // r8 = r9.subbuckets[r8] + r9.idx
		{"\x4c\x8b\x0d", m.At(gotables.Index)},
		{"\x4f\x8d\x0c\xc1", 0},                                  // r9 = &ftab[r8]
		{"\x4c\x2b\x1d", m.At(gotables.Text)},                    // r11 -= text
		{"\x49\x83\xc1\x08\x45\x3b\x19\x73\xf7", 0},              // do r9++ while r11 >= r9.entryoff
		{"\x45\x8b\x49\xfc\x4c\x03\x0d", m.At(gotables.Records)}, // r9 = pclntable + r9[-1].funcoff
		{"\x45\x8b\x41\xfc", 0},                                  // r8d = the number before that record
	}
}
