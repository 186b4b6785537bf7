// Package arm64 is the rewriter's target for AArch64.
package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	a64 "github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// Target is the [target.Target] of AArch64.
type Target struct{}

// Padding asks for none, since the architecture favors density.
func (Target) Padding() target.Padding {
	return target.Padding{Window: a64.Len, Alignment: a64.Len, NopLen: a64.Len}
}

// AppendNops appends n bytes of no-operations.
func (Target) AppendNops(code []byte, n int) []byte {
	for range n / a64.Len {
		code = a64.Append(code, a64.Nop)
	}
	return code
}

// Apply makes a field of code, which stands at addr, refer to another address.
func (t Target) Apply(code []byte, addr uint64, field target.Field, to uint64) {
	w, from := a64.WordAt(code[field.At:]), addr+uint64(field.At)
	switch field.Kind {
	case target.Branch26:
		w = w.Aimed(isa.Branch26, from, to)
	case target.Cond19:
		w = w.Aimed(isa.Cond19, from, to)
	case target.Adr21:
		w = w.Aimed(isa.Adr21, from, to)
	case target.PageAndOffset:
		t.Apply(code, addr, target.Field{At: field.At + a64.Len, Kind: target.PageOffset}, to)
		fallthrough
	case target.Page21:
		w = w.Aimed(isa.Page21, from, to)
	case target.PageOffset:
		w = w.WithOffsetOf(to)
	}
	a64.Append(code[:field.At], w)
}

// AppendReaimed appends a whole b or bl.
func (Target) AppendReaimed(edit []byte, site lift.Site, to uint64) (_ []byte, addr uint64) {
	w := a64.Jump
	if site.IsCall {
		w = a64.Call
	}
	return a64.Append(edit, w.Aimed(isa.Branch26, site.Addr, to)), site.Addr
}

// add ends a run without a field.
func add(code *target.Code, words ...a64.Word) { addWith(target.NoField, code, words...) }

// addWith ends a run that starts with a field.
func addWith(kind target.FieldKind, code *target.Code, words ...a64.Word) {
	code.Add(a64.Append(code.Bytes, words...), target.Field{Kind: kind})
}
