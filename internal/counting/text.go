package counting

import "github.com/temper-opt/temper/internal/x86"

// compose writes strings, one after another, to a part of the workspace. It leaves RDI at their end.
func (h *hook) compose(at int32, parts ...operand) {
	h.get(x86.RDI, local(at))
	h.append(parts...)
}

// append adds strings to the one that ends at RDI, and moves RDI to the new end.
func (h *hook) append(parts ...operand) {
	for _, part := range parts {
		h.get(x86.RSI, part)
		h.Call(h.appendText)
	}
}

// appendDecimal does the same with a number.
func (h *hook) appendDecimal(n operand) {
	h.get(x86.RAX, n)
	h.Call(h.appendNumber)
}

// skipText moves RSI past text, or goes to otherwise if that is not there.
func (h *hook) skipText(text string, otherwise x86.Label) {
	h.get(x86.RDI, h.text(text))
	h.Call(h.skipPrefix)
	h.If(x86.RAX, x86.NotEqual, 0, otherwise)
}

// skipString moves r past the zero byte that ends its string.
func (h *hook) skipString(r x86.Reg) {
	next := h.Here()
	h.LoadByte(x86.RAX, x86.At(r, 0))
	h.Advance(r, 1)
	h.If(x86.RAX, x86.NotEqual, 0, next)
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
	h.Lea(x86.RCX, x86.At(x86.RSI, pathLimit))
	next := h.Here()
	h.LoadByte(x86.RAX, x86.At(x86.RSI, 0))
	h.If(x86.RAX, x86.Equal, 0, done)
	h.StoreByte(x86.At(x86.RDI, 0), x86.RAX)
	h.Advance(x86.RSI, 1)
	h.Advance(x86.RDI, 1)
	h.IfReg(x86.RSI, x86.NotEqual, x86.RCX, next)
	h.Set(x86.RAX, 0)
	h.Bind(done)
	h.StoreByte(x86.At(x86.RDI, 0), x86.RAX)
	h.Return()
}

// defineAppendNumber spells RAX from its last digit to its first, and appends that.
func (h *hook) defineAppendNumber() {
	const mostDigits = 20
	h.Bind(h.appendNumber)
	h.get(x86.RSI, local(smallAt+mostDigits))
	h.Set(x86.RDX, 0)
	h.StoreByte(x86.At(x86.RSI, 0), x86.RDX)
	h.Set(x86.RCX, 10)
	next := h.Here()
	h.Divide(x86.RCX)
	h.Advance(x86.RDX, '0')
	h.Advance(x86.RSI, -1)
	h.StoreByte(x86.At(x86.RSI, 0), x86.RDX)
	h.If(x86.RAX, x86.NotEqual, 0, next)
	h.Jump(h.appendText)
}

// defineSkipPrefix moves RSI past the string at RDI and sets RAX to zero, if that string is there.
func (h *hook) defineSkipPrefix() {
	done, matched := h.Label(), h.Label()
	h.Bind(h.skipPrefix)
	h.Set(x86.RCX, -1)
	next := h.Here()
	h.Advance(x86.RCX, 1)
	h.LoadByte(x86.RAX, indexed(x86.RDI, x86.RCX))
	h.If(x86.RAX, x86.Equal, 0, matched)
	h.LoadByte(x86.R11, indexed(x86.RSI, x86.RCX))
	h.IfReg(x86.RAX, x86.Equal, x86.R11, next)
	h.Jump(done)
	h.Bind(matched)
	h.Add(x86.RSI, x86.RCX)
	h.Bind(done)
	h.Return()
}
