package amd64

import (
	"math"

	"github.com/temper-opt/temper/internal/base/wire"
	x86 "github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// BranchLen returns the length of a jmp or jcc with an 8-bit or a 32-bit distance.
func (Target) BranchLen(b target.Branch) int32 {
	switch {
	case !b.Long:
		return x86.ShortLen
	case b.Conditional:
		return x86.LongBranchLen
	}
	return x86.LongJumpLen
}

// Reaches reports whether 8 bits hold a distance.
func (Target) Reaches(_ target.Branch, distance int32) bool {
	fromEnd := distance - x86.ShortLen
	return fromEnd >= math.MinInt8 && fromEnd <= math.MaxInt8
}

// AppendBranch appends a jmp or jcc.
func (t Target) AppendBranch(code []byte, b target.Branch, distance int32) []byte {
	fromEnd := distance - t.BranchLen(b)
	switch {
	case b.Conditional && b.Long:
		return x86.AppendLongBranch(code, b.Cond, fromEnd)
	case b.Conditional:
		return x86.AppendShortBranch(code, b.Cond, int8(fromEnd))
	case b.Long:
		return x86.AppendLongJump(code, fromEnd)
	}
	return x86.AppendShortJump(code, int8(fromEnd))
}

// BranchField returns the last four bytes of a long branch.
func (t Target) BranchField(b target.Branch) target.Field {
	return target.Field{At: uint32(t.BranchLen(b) - fieldLen), Kind: target.Rel32}
}

// AppendFixedBranch appends jrcxz, loop or xbegin with a new distance.
func (Target) AppendFixedBranch(code, old []byte, in decode.Inst, skip int32) []byte {
	code = append(code, old[:in.Ref.At]...)
	return wire.AppendFixed(code, uint64(skip), int(in.Ref.Kind.Len()))
}
