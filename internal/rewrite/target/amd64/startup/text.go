package startup

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// compose writes strings, one after another, to a part of the workspace. It leaves RDI at their end.
func (rt *routine) compose(at int32, parts ...operand) {
	rt.get(amd64.RDI, local(at))
	rt.append(parts...)
}

// append adds strings to the one that ends at RDI, and moves RDI to the new end.
func (rt *routine) append(parts ...operand) {
	for _, part := range parts {
		rt.get(amd64.RSI, part)
		rt.Call(rt.appendText)
	}
}

// appendDecimal does the same with a number.
func (rt *routine) appendDecimal(n operand) {
	rt.get(amd64.RAX, n)
	rt.Call(rt.appendNumber)
}

// skipText moves RSI past text, or goes to otherwise if that is not there.
func (rt *routine) skipText(text string, otherwise amd64.Label) {
	rt.get(amd64.RDI, rt.text(text))
	rt.Call(rt.skipPrefix)
	rt.If(amd64.RAX, amd64.NotEqual, 0, otherwise)
}

// skipString moves r past the zero byte that ends its string.
func (rt *routine) skipString(r isa.Reg) {
	next := rt.Here()
	rt.LoadByte(amd64.RAX, isa.At(r, 0))
	rt.Advance(r, 1)
	rt.If(amd64.RAX, amd64.NotEqual, 0, next)
}

func (rt *routine) defineTextRoutines() {
	rt.defineAppendText()
	rt.defineAppendNumber()
	rt.defineSkipPrefix()
}

// defineAppendText copies at most pathLimit bytes. A path that is cut there is still too long to open.
func (rt *routine) defineAppendText() {
	done := rt.Label()
	rt.Bind(rt.appendText)
	rt.Lea(amd64.RCX, isa.At(amd64.RSI, pathLimit))
	next := rt.Here()
	rt.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
	rt.If(amd64.RAX, amd64.Equal, 0, done)
	rt.StoreByte(isa.At(amd64.RDI, 0), amd64.RAX)
	rt.Advance(amd64.RSI, 1)
	rt.Advance(amd64.RDI, 1)
	rt.IfReg(amd64.RSI, amd64.NotEqual, amd64.RCX, next)
	rt.Set(amd64.RAX, 0)
	rt.Bind(done)
	rt.StoreByte(isa.At(amd64.RDI, 0), amd64.RAX)
	rt.Return()
}

// defineAppendNumber spells RAX from its last digit to its first, and appends that.
func (rt *routine) defineAppendNumber() {
	const mostDigits = 20
	rt.Bind(rt.appendNumber)
	rt.get(amd64.RSI, local(smallAt+mostDigits))
	rt.Set(amd64.RDX, 0)
	rt.StoreByte(isa.At(amd64.RSI, 0), amd64.RDX)
	rt.Set(amd64.RCX, 10)
	next := rt.Here()
	rt.Divide(amd64.RCX)
	rt.Advance(amd64.RDX, '0')
	rt.Advance(amd64.RSI, -1)
	rt.StoreByte(isa.At(amd64.RSI, 0), amd64.RDX)
	rt.If(amd64.RAX, amd64.NotEqual, 0, next)
	rt.Jump(rt.appendText)
}

// defineSkipPrefix moves RSI past the string at RDI and sets RAX to zero, if that string is there.
func (rt *routine) defineSkipPrefix() {
	done, matched := rt.Label(), rt.Label()
	rt.Bind(rt.skipPrefix)
	rt.Set(amd64.RCX, -1)
	next := rt.Here()
	rt.Advance(amd64.RCX, 1)
	rt.LoadByte(amd64.RAX, indexed(amd64.RDI, amd64.RCX))
	rt.If(amd64.RAX, amd64.Equal, 0, matched)
	rt.LoadByte(amd64.R11, indexed(amd64.RSI, amd64.RCX))
	rt.IfReg(amd64.RAX, amd64.Equal, amd64.R11, next)
	rt.Jump(done)
	rt.Bind(matched)
	rt.Add(amd64.RSI, amd64.RCX)
	rt.Bind(done)
	rt.Return()
}
