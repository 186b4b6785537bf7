// Package amd64 is the rewriter's target for x86-64.
package amd64

import (
	"encoding/binary"

	x86 "github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// Target is the [target.Target] of x86-64.
type Target struct{}

// fieldLen is the length of every field.
const fieldLen = 4

// Padding suits both Intel's and AMD's processors. Those from Skylake to Comet Lake cannot cache the decoded
// instructions of a window whose end a branch crosses or touches. Functions are aligned as compilers align them.
func (Target) Padding() target.Padding {
	return target.Padding{Window: 32, Alignment: 16, NopLen: 11}
}

// AppendNops appends n bytes of no-operations.
func (Target) AppendNops(code []byte, n int) []byte { return x86.AppendNops(code, n) }

// Apply makes a field of code, which stands at addr, refer to another address.
func (Target) Apply(code []byte, addr uint64, field target.Field, to uint64) {
	value := uint32(to)
	switch field.Kind {
	case target.Rel32:
		value -= uint32(addr) + field.At + fieldLen + uint32(field.Tail)
	case target.Add32:
		value += binary.LittleEndian.Uint32(code[field.At:])
	}
	binary.LittleEndian.PutUint32(code[field.At:], value)
}

// AppendReaimed appends a new distance for a call or jump, whose last four bytes hold it.
func (Target) AppendReaimed(edit []byte, site lift.Site, to uint64) (_ []byte, addr uint64) {
	return binary.LittleEndian.AppendUint32(edit, uint32(to-site.End)), site.End - fieldLen
}

// MovedField returns the 32-bit distance of a call or of a RIP-relative operand.
func (Target) MovedField(in decode.Inst) (_ target.Field, reaches bool) {
	return target.Field{At: uint32(in.Ref.At), Kind: target.Rel32, Tail: in.Len - in.Ref.At - fieldLen}, true
}
