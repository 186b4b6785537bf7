// Package decode reads instructions with the decoder of their architecture. It is the one place that chooses it.
//
// The choice is a switch and not an interface. Every stage decodes millions of instructions, and an interface would
// either move each to the heap or copy it, which takes longer than decoding it.
package decode

import (
	"debug/elf"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/isa/arm64"
)

// archs lists the architectures that Temper knows.
func archs() []*isa.Arch { return []*isa.Arch{amd64.Arch(), arm64.Arch()} }

// ArchOf returns the architecture of the files that are built for a machine, or nil if Temper does not know it.
func ArchOf(machine elf.Machine) *isa.Arch {
	for _, arch := range archs() {
		if arch.Machine == machine {
			return arch
		}
	}
	return nil
}

// ArchNames lists the known architectures, for a message about a file that has none of them.
func ArchNames() string {
	var names []string
	for _, arch := range archs() {
		names = append(names, arch.Name)
	}
	return strings.Join(names, " or ")
}

// Inst is an instruction that can answer questions about itself.
type Inst struct {
	isa.Inst
	machine elf.Machine
}

const undecoded = "decode: a question about an instruction that was never decoded"

// Decode reads the instruction at the start of code into i.
// It reports false when the bytes are cut short or are no instruction that can be moved safely.
func (i *Inst) Decode(arch *isa.Arch, code []byte) bool {
	i.machine = arch.Machine
	if i.machine == elf.EM_X86_64 {
		return amd64.Decode(&i.Inst, code)
	}
	return i.machine == elf.EM_AARCH64 && arm64.Decode(&i.Inst, code)
}

// Effects returns what the instruction does to the general registers. A call's include the callee's, under the C ABI.
func (i *Inst) Effects() isa.Effects {
	switch i.machine {
	case elf.EM_X86_64:
		return amd64.Effects(&i.Inst)
	case elf.EM_AARCH64:
		return arm64.Effects(&i.Inst)
	}
	panic(undecoded)
}

// FlagEffects returns what the instruction does with the status flags.
func (i *Inst) FlagEffects() isa.FlagEffects {
	switch i.machine {
	case elf.EM_X86_64:
		return amd64.FlagEffects(&i.Inst)
	case elf.EM_AARCH64:
		return arm64.FlagEffects(&i.Inst)
	}
	panic(undecoded)
}

// Operation returns what the instruction computes, which is isa.Other for all but a few.
func (i *Inst) Operation() isa.Operation {
	switch i.machine {
	case elf.EM_X86_64:
		return amd64.Operation(&i.Inst)
	case elf.EM_AARCH64:
		return arm64.Operation(&i.Inst)
	}
	panic(undecoded)
}

// Limit returns what the instruction shows of how large a register is.
func (i *Inst) Limit() isa.Limit {
	switch i.machine {
	case elf.EM_X86_64:
		return amd64.Limit(&i.Inst)
	case elf.EM_AARCH64:
		return arm64.Limit(&i.Inst)
	}
	panic(undecoded)
}

// OrderOn returns what one way out of a branch shows of the comparison before it.
func (i *Inst) OrderOn(taken bool) isa.Order {
	switch i.machine {
	case elf.EM_X86_64:
		return amd64.OrderOn(&i.Inst, taken)
	case elf.EM_AARCH64:
		return arm64.OrderOn(&i.Inst, taken)
	}
	panic(undecoded)
}

// Memory returns the operand by which the instruction names memory, if it has one.
func (i *Inst) Memory() (m isa.Memory, ok bool) {
	switch i.machine {
	case elf.EM_X86_64:
		return amd64.Memory(&i.Inst)
	case elf.EM_AARCH64:
		return arm64.Memory(&i.Inst)
	}
	panic(undecoded)
}

// Access returns what a plain load or store moves. It reports false on an architecture that pushes and pops.
func (i *Inst) Access() (a isa.Access, ok bool) {
	if i.machine == elf.EM_AARCH64 {
		return arm64.Access(&i.Inst)
	}
	return a, false
}

// LoadedWords returns the registers that a plain load fills with eight bytes each.
func (i *Inst) LoadedWords() isa.Regs {
	if a, ok := i.Access(); ok && !a.IsStore && a.Size == 8 {
		return a.Regs[0].Set() | a.Regs[1].Set()
	}
	if op := i.Operation(); op.Op == isa.Load64 {
		return op.Dst.Set()
	}
	return 0
}

// Has reports whether the instruction has a trait.
func (i *Inst) Has(trait isa.Trait) bool {
	switch i.machine {
	case elf.EM_X86_64:
		return amd64.Has(&i.Inst, trait)
	case elf.EM_AARCH64:
		return arm64.Has(&i.Inst, trait)
	}
	panic(undecoded)
}

// Cost returns roughly how long the instruction takes.
func (i *Inst) Cost() isa.Cost {
	switch i.machine {
	case elf.EM_X86_64:
		return amd64.Cost(&i.Inst)
	case elf.EM_AARCH64:
		return arm64.Cost(&i.Inst)
	}
	panic(undecoded)
}

// Signature returns the instruction as it compares across builds. isAddress says which of its numbers are
// addresses, or the low bits of one.
func (i *Inst) Signature(isAddress func(int64) bool) isa.Signature {
	switch i.machine {
	case elf.EM_X86_64:
		return amd64.Signature(&i.Inst, isAddress)
	case elf.EM_AARCH64:
		return arm64.Signature(&i.Inst, isAddress)
	}
	panic(undecoded)
}

// Constant returns the number that an instruction other than a branch sets, masks or compares with, or zero.
func (i *Inst) Constant() int64 {
	if i.machine == elf.EM_AARCH64 {
		return arm64.Constant(&i.Inst)
	}
	return i.Imm
}

// Text returns the assembly text of the instruction, which starts code and stands at addr. name spells the target of a
// branch. The text is empty if the instruction has none that can be trusted.
func (i *Inst) Text(code []byte, addr uint64, name func(target uint64) string) string {
	switch i.machine {
	case elf.EM_X86_64:
		return amd64.Text(&i.Inst, code, addr, name)
	case elf.EM_AARCH64:
		return arm64.Text(&i.Inst, code, addr, name)
	}
	panic(undecoded)
}
