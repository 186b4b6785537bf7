package arm64

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/gotables"
)

// ReadGoAdapter knows one sequence for each kind of look-up. Both end in a jump to the look-up, and change only the
// flags, x8 to x12, which hold no argument, and x0, which holds the first.
func (*rules) ReadGoAdapter(
	code []byte, addr uint64, module *gotables.Module, lookup gotables.Lookup,
) (size uint64, ok bool) {
	steps := tableReaderSteps(module)
	if lookup.Kind == gotables.FindsRecord {
		steps = finderSteps(module)
	}
	for _, step := range steps {
		size += step.len()
	}
	done := addr + size
	for _, step := range steps {
		if uint64(len(code)) < step.len() || !step.matches(code, addr, done) {
			return 0, false
		}
		code = code[step.len():]
		addr += step.len()
	}
	jump := wordAt(code)
	distance := int64(jump.field(0, 26)) << 38 >> 36
	return size + wordLen, jump.is(0xfc000000, 0x14000000) && done+uint64(distance) == lookup.Entry
}

// adapterStep is one instruction of an adapter, or the two that put an address in a register.
type adapterStep struct {
	word    word
	leaves  bool // it is a branch to the final jump, and word lacks the distance
	reg     isa.Reg
	address uint64
}

func (s adapterStep) len() uint64 {
	if s.address != 0 {
		return 2 * wordLen
	}
	return wordLen
}

func (s adapterStep) matches(code []byte, addr, done uint64) bool {
	switch {
	case s.address != 0:
		reg, address, ok := readAddress(code, addr)
		return ok && reg == s.reg && address == s.address
	case s.leaves:
		return wordAt(code) == s.word|word(done-addr)/wordLen<<5
	}
	return wordAt(code) == s.word
}

func exactly(words ...word) (steps []adapterStep) {
	for _, w := range words {
		steps = append(steps, adapterStep{word: w})
	}
	return steps
}

// loadsField returns the load of a field of the module, whose address is in x10.
func loadsField(reg word, f gotables.Field) word { return 0xf9400140 | word(f)<<10 | reg }

// finderSteps has the pc in x0.
func finderSteps(m *gotables.Module) []adapterStep {
	return slices.Concat(
		[]adapterStep{{reg: 10, address: m.Addr}},
		searchSteps(m, 0),
		exactly(0x8b080180, 0x3100051f, 0x9a8003e0), // x0 = text + x8, or zero if w8 names no original
	)
}

// tableReaderSteps has the record in x0, its module in x1, and the pc in x2.
func tableReaderSteps(m *gotables.Module) []adapterStep {
	return slices.Concat(
		[]adapterStep{
			{reg: 10, address: m.Addr},
			{word: 0xeb0a003f}, {word: 0x54000001, leaves: true}, // done unless x1 == x10
		},
		searchSteps(m, 2),
		exactly(0xb940000b, 0x6b0b011f, 0x9a800120), // x0 = x9 if w8 is the entry in x0's record
	)
}

// searchSteps is runtime.findfunc for the pc in a register, if that lies between the old and the new end of the code.
func searchSteps(m *gotables.Module, pc word) []adapterStep {
	comparesWithX8 := 0xeb08001f | pc<<5
	return slices.Concat(
		[]adapterStep{
			{word: loadsField(8, gotables.MaxPC)},
			{word: comparesWithX8}, {word: 0x54000002, leaves: true}, // done if pc >= maxpc
			{reg: 8, address: m.Code.End},
			{word: comparesWithX8}, {word: 0x54000003, leaves: true}, // done if pc < the old maxpc
		},
		exactly(
			loadsField(8, gotables.MinPC), 0xcb080008|pc<<5, // x8 = pc - minpc
			0xd34cfd09, 0x8b090929, // x9 = x8 / 4096 * 5
			loadsField(11, gotables.Buckets), 0x8b090969, // x9 = findfunctab + x9 * 4
			0xd3482d08,                                     // x8 = x8 / 256 % 16
			0x8b080128, 0x39401108, 0xb9400129, 0x8b090108, // x8 = x9.subbuckets[x8] + x9.idx
			loadsField(9, gotables.Index), 0x8b080d29, // x9 = &ftab[x8]
			loadsField(12, gotables.Text), 0xcb0c000b|pc<<5, // x11 = pc - text
			0xb8408d28, 0x6b08017f, 0x54ffffc2, // do x9++ while x11 >= x9.entryoff
			0xb85fc129, loadsField(8, gotables.Records), 0x8b090109, // x9 = pclntable + x9[-1].funcoff
			0xb85fc128, // w8 = the number before that record
		),
	)
}
