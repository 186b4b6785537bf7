package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	a64 "github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// BranchLen returns the length of one instruction, or of a branch over a jump.
func (Target) BranchLen(b target.Branch) int32 {
	if b.Conditional && b.Long {
		return 2 * a64.Len
	}
	return a64.Len
}

func refOf(b target.Branch) isa.RefKind {
	if b.Conditional {
		return a64.RefOf(b.Cond)
	}
	return isa.Branch26
}

// Reaches reports whether one instruction spans a distance.
func (Target) Reaches(b target.Branch, distance int32) bool {
	return a64.Reaches(refOf(b), int64(distance))
}

// AppendBranch appends a b, a b.cond, a cbz or a tbz.
func (t Target) AppendBranch(code []byte, b target.Branch, distance int32) []byte {
	switch {
	case !b.Conditional:
		return a64.Append(code, a64.Jump.Aimed(isa.Branch26, 0, uint64(distance)))
	case !b.Long:
		return a64.Append(code, a64.Branch(b.Cond).Aimed(refOf(b), 0, uint64(distance)))
	}
	code = t.AppendBranch(code, target.Branch{Conditional: true, Cond: b.Cond.Opposite()}, 2*a64.Len)
	return t.AppendBranch(code, target.Branch{}, distance-a64.Len)
}

// BranchField returns the field of a jump, or of a branch that reaches as far as any. A tbz never leaves its fragment.
func (Target) BranchField(b target.Branch) target.Field {
	if b.Conditional {
		return target.Field{Kind: target.Cond19}
	}
	return target.Field{Kind: target.Branch26}
}
