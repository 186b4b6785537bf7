package startup

// compose writes strings, one after another, to a part of the workspace. It leaves Arg0 at their end.
func (rt *routine) compose(at int32, parts ...operand) {
	rt.get(Arg0, local(at))
	rt.append(parts...)
}

// append adds strings to the one that ends at Arg0, and moves Arg0 to the new end.
func (rt *routine) append(parts ...operand) {
	for _, part := range parts {
		rt.get(Arg1, part)
		rt.Call(rt.appendText)
	}
}

// appendDecimal does the same with a number.
func (rt *routine) appendDecimal(n operand) {
	rt.get(Result, n)
	rt.Call(rt.appendNumber)
}

// skipText moves Arg1 past text, or goes to otherwise if that is not there.
func (rt *routine) skipText(text string, otherwise Label) {
	rt.get(Arg0, rt.text(text))
	rt.Call(rt.skipPrefix)
	rt.If(Result, NotEqual, 0, otherwise)
}

// skipString moves r past the zero byte that ends its string.
func (rt *routine) skipString(r Reg) {
	next := rt.Here()
	rt.LoadByte(Result, offsetFrom(r, 0))
	rt.Advance(r, 1)
	rt.If(Result, NotEqual, 0, next)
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
	rt.Lea(Spare, offsetFrom(Arg1, pathLimit))
	next := rt.Here()
	rt.LoadByte(Result, offsetFrom(Arg1, 0))
	rt.If(Result, Equal, 0, done)
	rt.StoreByte(offsetFrom(Arg0, 0), Result)
	rt.Advance(Arg1, 1)
	rt.Advance(Arg0, 1)
	rt.IfReg(Arg1, NotEqual, Spare, next)
	rt.Set(Result, 0)
	rt.Bind(done)
	rt.StoreByte(offsetFrom(Arg0, 0), Result)
	rt.Return()
}

// defineAppendNumber spells Result from its last digit to its first, and appends that.
func (rt *routine) defineAppendNumber() {
	const mostDigits = 20
	rt.Bind(rt.appendNumber)
	rt.get(Arg1, local(smallAt+mostDigits))
	rt.Set(Arg2, 0)
	rt.StoreByte(offsetFrom(Arg1, 0), Arg2)
	rt.Set(Spare, 10)
	next := rt.Here()
	rt.Divide(Spare)
	rt.Advance(Arg2, '0')
	rt.Advance(Arg1, -1)
	rt.StoreByte(offsetFrom(Arg1, 0), Arg2)
	rt.If(Result, NotEqual, 0, next)
	rt.Jump(rt.appendText)
}

// defineSkipPrefix moves Arg1 past the string at Arg0 and sets Result to zero, if that string is there.
func (rt *routine) defineSkipPrefix() {
	done, matched := rt.Label(), rt.Label()
	rt.Bind(rt.skipPrefix)
	rt.Set(Spare, -1)
	next := rt.Here()
	rt.Advance(Spare, 1)
	rt.LoadByte(Result, indexed(Arg0, Spare))
	rt.If(Result, Equal, 0, matched)
	rt.LoadByte(Temporary, indexed(Arg1, Spare))
	rt.IfReg(Result, Equal, Temporary, next)
	rt.Jump(done)
	rt.Bind(matched)
	rt.Add(Arg1, Spare)
	rt.Bind(done)
	rt.Return()
}
