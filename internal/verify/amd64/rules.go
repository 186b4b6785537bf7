// Package amd64 has the checker's rules for x86-64.
package amd64

import (
	"bytes"
	"iter"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/verify/machine"
)

type rules struct{ arch *isa.Arch }

// Rules returns the rules for x86-64.
func Rules() machine.Rules { return &rules{amd64.Arch()} }

// SameButForDistance compares the bytes around the field, since a distance takes whole bytes.
func (*rules) SameButForDistance(ref isa.Ref, a, b []byte) bool {
	from, to := ref.At, ref.At+ref.Kind.Len()
	return len(a) == len(b) && bytes.Equal(a[:from], b[:from]) && bytes.Equal(a[to:], b[to:])
}

// IsLongForm knows none, since every operand reaches the original from a copy.
func (*rules) IsLongForm([]byte, uint64, machine.Site) bool { return false }

// Admits returns none, since Linux enforces no marker in a program.
func (*rules) Admits([]byte) machine.Landings { return 0 }

func (*rules) NextExclusive(code []byte) int { return len(code) }

func (*rules) MustNotMeet(_, _ []byte) bool { return false }

func (*rules) Errata([]byte, uint64) iter.Seq[uint64] { return func(func(uint64) bool) {} }

func (*rules) MayDispatch([]byte) bool { return true }

func (*rules) LeavesUnlessEqual([]byte, isa.Reg, isa.Reg) bool { return false }

func (*rules) RunsAnywhere([]byte) bool { return true }

func (*rules) IsGuardBranch(branch decode.Inst) bool {
	return branch.Flow == isa.Branch && branch.Cond == amd64.NotBelow
}

// SetByCall returns the stack pointer, which the return address lowers.
func (*rules) SetByCall() isa.Regs { return amd64.RSP.Set() }

// PaddingLen counts zeros and traps. Zeros would decode, and an odd number of them would hide the next instruction.
func (r *rules) PaddingLen(code []byte) int {
	n := 0
	for n < len(code) && (code[n] == 0 || code[n] == r.arch.Filler) {
		n++
	}
	return n
}

// TableEntries knows tables of 4-byte distances from the table's start, and tables of addresses.
func (*rules) TableEntries(img *elfimage.Image, table uint64, isCode func(uint64) bool) iter.Seq2[uint64, uint64] {
	return func(yield func(slot, target uint64) bool) {
		size := uint64(4)
		read := func(slot uint64) (uint64, bool) {
			distance, ok := img.ConstantOffset(slot)
			return table + uint64(distance), ok
		}
		if first, ok := read(table); !ok || !isCode(first) || !isCode(first+1) {
			size, read = 8, img.ConstantPointer
		}
		for slot := table; ; slot += size {
			target, ok := read(slot)
			if !ok || !isCode(target) || !yield(slot, target) {
				return
			}
		}
	}
}
