package amd64

// EndsBlock reports whether the instruction is a jump of any kind or a return.
func (i *Inst) EndsBlock() bool { return i.Flow > Call || i.Flow == IndirectJump || i.Flow == Return }

// Work is a rough class of instructions by the time that they take.
type Work uint8

// The classes.
const (
	Simple    Work = iota // on registers, or on the stack, which the cache holds
	Accessing             // on other memory
	Calling
	Slow // division, locking, string moves and system calls
	Works
)

// Work returns the instruction's class.
func (i *Inst) Work() Work {
	oneByte := i.opMap == mapOneByte
	switch {
	case i.Flow == Call || i.Flow == IndirectCall:
		return Calling
	case i.Flow == System, i.has(locked),
		oneByte && i.op&0xfe == 0xf6 && i.extension() >= 6,
		oneByte && i.op&0xfe == 0x86 && i.hasMemory(),
		oneByte && i.op&0xf0 == 0xa0 && i.has(repeat|repeatNot):
		return Slow
	case !i.hasMemory(), oneByte && i.op == 0x8d, i.memory().Base == RSP:
		return Simple
	}
	return Accessing
}
