package verify

import "github.com/temper-opt/temper/internal/verify/machine"

// admitsAsMuch reports whether every indirect transfer that may land at an address of the original may land at one of
// the output.
func (c *checker) admitsAsMuch(now, old uint64) bool {
	return !c.enforcesMarks || c.rules.Admits(c.before.From(old))&^c.rules.Admits(c.after.From(now)) == 0
}

// mayReturnByJump reports whether a marker after an old call lets longjmp come back there.
func (c *checker) mayReturnByJump(call *instruction) bool {
	if !c.enforcesMarks || c.rules.Admits(c.before.From(call.end()))&machine.IndirectJumps == 0 {
		return false
	}
	return c.oldFunctionAt(call.end()) == c.oldFunctionAt(call.addr)
}
