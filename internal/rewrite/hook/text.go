package hook

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// compose writes strings, one after another, to a part of the workspace. It leaves RDI at their end.
func (h *hook) compose(at int32, parts ...operand) {
	h.get(amd64.RDI, local(at))
	h.append(parts...)
}

// append adds strings to the one that ends at RDI, and moves RDI to the new end.
func (h *hook) append(parts ...operand) {
	for _, part := range parts {
		h.get(amd64.RSI, part)
		h.Call(h.appendText)
	}
}

// appendDecimal does the same with a number.
func (h *hook) appendDecimal(n operand) {
	h.get(amd64.RAX, n)
	h.Call(h.appendNumber)
}

// skipText moves RSI past text, or goes to otherwise if that is not there.
func (h *hook) skipText(text string, otherwise amd64.Label) {
	h.get(amd64.RDI, h.text(text))
	h.Call(h.skipPrefix)
	h.If(amd64.RAX, amd64.NotEqual, 0, otherwise)
}

// skipString moves r past the zero byte that ends its string.
func (h *hook) skipString(r isa.Reg) {
	next := h.Here()
	h.LoadByte(amd64.RAX, isa.At(r, 0))
	h.Advance(r, 1)
	h.If(amd64.RAX, amd64.NotEqual, 0, next)
}

func (h *hook) defineTextRoutines() {
	h.defineAppendText()
	h.defineAppendNumber()
	h.defineSkipPrefix()
}

// defineAppendText copies at most pathLimit bytes. A path that is cut there is still too long to open.
func (h *hook) defineAppendText() {
	done := h.Label()
	h.Bind(h.appendText)
	h.Lea(amd64.RCX, isa.At(amd64.RSI, pathLimit))
	next := h.Here()
	h.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
	h.If(amd64.RAX, amd64.Equal, 0, done)
	h.StoreByte(isa.At(amd64.RDI, 0), amd64.RAX)
	h.Advance(amd64.RSI, 1)
	h.Advance(amd64.RDI, 1)
	h.IfReg(amd64.RSI, amd64.NotEqual, amd64.RCX, next)
	h.Set(amd64.RAX, 0)
	h.Bind(done)
	h.StoreByte(isa.At(amd64.RDI, 0), amd64.RAX)
	h.Return()
}

// defineAppendNumber spells RAX from its last digit to its first, and appends that.
func (h *hook) defineAppendNumber() {
	const mostDigits = 20
	h.Bind(h.appendNumber)
	h.get(amd64.RSI, local(smallAt+mostDigits))
	h.Set(amd64.RDX, 0)
	h.StoreByte(isa.At(amd64.RSI, 0), amd64.RDX)
	h.Set(amd64.RCX, 10)
	next := h.Here()
	h.Divide(amd64.RCX)
	h.Advance(amd64.RDX, '0')
	h.Advance(amd64.RSI, -1)
	h.StoreByte(isa.At(amd64.RSI, 0), amd64.RDX)
	h.If(amd64.RAX, amd64.NotEqual, 0, next)
	h.Jump(h.appendText)
}

// defineSkipPrefix moves RSI past the string at RDI and sets RAX to zero, if that string is there.
func (h *hook) defineSkipPrefix() {
	done, matched := h.Label(), h.Label()
	h.Bind(h.skipPrefix)
	h.Set(amd64.RCX, -1)
	next := h.Here()
	h.Advance(amd64.RCX, 1)
	h.LoadByte(amd64.RAX, indexed(amd64.RDI, amd64.RCX))
	h.If(amd64.RAX, amd64.Equal, 0, matched)
	h.LoadByte(amd64.R11, indexed(amd64.RSI, amd64.RCX))
	h.IfReg(amd64.RAX, amd64.Equal, amd64.R11, next)
	h.Jump(done)
	h.Bind(matched)
	h.Add(amd64.RSI, amd64.RCX)
	h.Bind(done)
	h.Return()
}
