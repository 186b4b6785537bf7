package verify

import (
	"sync"

	"github.com/temper-opt/temper/internal/isa"
)

// This file says which registers added code may change. Either the original replaces one before it reads it, or the
// register is spare: the ABI lets the function destroy it, and the function keeps nothing there.

// isFreeAt reports whether inserted code may change a register on the way of a transfer.
func (c *checker) isFreeAt(in *newInstruction, t *transfer, reg isa.Reg) bool {
	const mostBranches = 4
	f := c.oldFunctionAt(c.origins.Spans[in.span].Described())
	if f != nil && c.spareAtBlocks(f, reg.Set()) != 0 && !c.isReadInRun(t.old, reg) {
		return true
	}
	// An instruction on the way may throw, and then only the registers that callees save matter.
	return c.arch.CallerSaved.Has(reg) && c.isReplaced(c.skipJumps(t.old), reg, mostBranches)
}

// isReplaced reports whether every path from addr replaces a register before it reads it, calls, returns, or passes
// more than a number of branches.
func (c *checker) isReplaced(addr uint64, reg isa.Reg, branches int) bool {
	for {
		in, ok := c.oldAt(addr)
		switch {
		case addr == endlessLoop:
			return true
		case !ok, in.Effects().Reads.Has(reg):
			return false
		case in.Effects().Replaces.Has(reg):
			return true
		case in.Flow == isa.Jump, in.Flow == isa.Branch:
			isReplacedAt := func(to uint64) bool { return c.isReplaced(c.skipJumps(to), reg, branches-1) }
			return branches > 0 && isReplacedAt(in.target()) && (in.Flow == isa.Jump || isReplacedAt(in.end()))
		case in.Flow != isa.Next:
			return false
		}
		addr = in.end()
	}
}

// isReadInRun reports whether the straight code from addr to the next transfer reads a register before it replaces it.
func (c *checker) isReadInRun(addr uint64, reg isa.Reg) bool {
	f := c.oldFunctionAt(addr)
	if addr == endlessLoop || f != nil && !c.registerUse(f).named.Has(reg) {
		return false
	}
	read, _ := c.readRun(addr)
	return read.Has(reg)
}

// readRun returns the registers that the straight code from addr reads before it replaces them, and the transfer that
// ends it.
func (c *checker) readRun(addr uint64) (read isa.Regs, last instruction) {
	var replaced isa.Regs
	for {
		in, ok := c.oldAt(addr)
		if !ok {
			return ^replaced, instruction{}
		}
		effects := ownEffects(&in)
		read |= effects.Reads &^ replaced
		replaced |= effects.Replaces
		if in.Flow != isa.Next {
			return read, in
		}
		addr = in.end()
	}
}

// ownEffects leaves out what only a callee, a caller or the kernel would use.
func ownEffects(in *instruction) isa.Effects {
	switch op := in.Operation(); {
	case in.Flow == isa.Call, in.Flow == isa.Return, in.Flow == isa.Trap, in.Flow == isa.System:
		return isa.Effects{}
	case in.Flow == isa.IndirectCall && op.Op != isa.Other:
		return isa.Effects{Reads: op.Src.Set() | op.Mem.Base.Set() | op.Mem.Index.Set()}
	}
	return in.Effects()
}

// spareRegisters remembers what is known of each function. Several goroutines may use it at once.
type spareRegisters struct {
	uses   byFunction[registerUse]
	native byFunction[isa.Regs]

	findJumpers sync.Once
	jumpers     map[*function][]*function // those that jump into each on their own frame
}

// byFunction remembers one answer for each function.
type byFunction[Answer registerUse | isa.Regs] struct {
	mutex sync.Mutex
	known map[*function]Answer
}

// get calls find without the lock, so that it may ask about other functions.
func (b *byFunction[Answer]) get(f *function, find func(*function) Answer) Answer {
	b.mutex.Lock()
	answer, ok := b.known[f]
	b.mutex.Unlock()
	if ok {
		return answer
	}
	answer = find(f)
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.known == nil {
		b.known = map[*function]Answer{}
	}
	b.known[f] = answer
	return answer
}

// registerUse is what a function's own instructions do with the registers.
type registerUse struct {
	named isa.Regs // some instruction reads or writes them
	// carried holds those that may bring a value from one run of straight code to another.
	carried isa.Regs
	// losesScratch says that it has a call on whose way a linker's code may destroy isa.Arch.VeneerScratch.
	losesScratch bool
	exits        []uint64 // the addresses outside it that it jumps to
}

// spareAtBlocks returns those of some registers in which a function has no value where any of its blocks starts,
// and which its callers do not expect it to keep.
func (c *checker) spareAtBlocks(f *function, among isa.Regs) isa.Regs {
	switch {
	case f.goFunc != nil && among&c.arch.GoSpare != 0 && !f.goFunc.IsAssembly():
		return among & c.arch.GoSpare &^ c.registerUse(f).carried
	case f.fde != nil && among&c.arch.VeneerScratch != 0:
		return among & c.spare.native.get(f, c.findNativeSpare)
	}
	return 0
}

// findNativeSpare looks at all the parts of a function that share its frame. No caller can keep a value in a register
// that one of their calls may lose.
func (c *checker) findNativeSpare(first *function) isa.Regs {
	spare, isLost := c.arch.VeneerScratch, false
	seen := map[*function]bool{}
	for work := []*function{first}; len(work) > 0; work = work[1:] {
		f := work[0]
		if seen[f] {
			continue
		}
		seen[f] = true
		use := c.registerUse(f)
		spare &^= use.named
		isLost = isLost || use.losesScratch
		for _, exit := range use.exits {
			read, part := c.followExit(exit)
			spare &^= read
			if part != nil {
				work = append(work, part)
			}
		}
		work = append(work, c.jumpersTo(f)...)
	}
	if !isLost {
		return 0
	}
	return spare
}

// followExit returns the function in which a jump goes on with the same frame, or nil for a tail call. On the way it
// may pass a linker's code that has no FDE, and it returns the registers that this reads.
func (c *checker) followExit(addr uint64) (read isa.Regs, part *function) {
	if c.oldFunctionAt(addr) == nil && c.touchesCode(addr) {
		var last instruction
		read, last = c.readRun(addr)
		if last.Flow != isa.Jump {
			return read, nil
		}
		addr = last.target()
	}
	return read, c.continuedAt(addr)
}

// continuedAt returns the native function that holds addr, unless a call could lead there.
func (c *checker) continuedAt(addr uint64) *function {
	f := c.oldFunctionAt(addr)
	if f == nil || f.fde == nil || c.isLinkageEntry(addr) || addr == f.start && c.startsWithCall(f) {
		return nil
	}
	return f
}

// startsWithCall is the opposite of startsMidFrame, for goroutines that run at once.
func (c *checker) startsWithCall(f *function) bool {
	rows, err := c.oldFrames.Rows(f.fde, nil)
	return err == nil && c.oldFrames.AtEntry(&rows[rows.Index(f.start)].State)
}

// jumpersTo returns the functions that go on in another with their own frame, as one does in its cold part.
func (c *checker) jumpersTo(f *function) []*function {
	c.spare.findJumpers.Do(func() {
		c.spare.jumpers = map[*function][]*function{}
		for i := range c.originals {
			from := &c.originals[i]
			if from.fde == nil || from.pieces == 0 {
				continue
			}
			for _, exit := range c.registerUse(from).exits {
				if to := c.continuedAt(exit); to != nil {
					c.spare.jumpers[to] = append(c.spare.jumpers[to], from)
				}
			}
		}
	})
	return c.spare.jumpers[f]
}

func (c *checker) isLinkageEntry(addr uint64) bool {
	_, ok := c.arch.Idioms.ReadLinkageEntry(c.before.From(addr), addr)
	return ok
}

func (c *checker) registerUse(f *function) registerUse { return c.spare.uses.get(f, c.findRegisterUse) }

func (c *checker) findRegisterUse(f *function) (use registerUse) {
	isTarget := map[uint64]bool{}
	var before instruction
	for addr := f.start; addr < f.end; addr = before.end() {
		in, ok := c.oldAt(addr)
		if !ok {
			return registerUse{named: ^isa.Regs(0), carried: ^isa.Regs(0)}
		}
		effects := ownEffects(&in)
		use.named |= effects.Reads | effects.Writes
		use.losesScratch = use.losesScratch || c.losesScratch(&before, &in)
		switch {
		case !in.Flow.IsDirectBranch():
		case f.contains(in.target()):
			isTarget[in.target()] = true
		default:
			use.exits = append(use.exits, in.target())
		}
		before = in
	}
	use.carried = use.named
	if f.goFunc != nil && use.named&c.arch.GoSpare != 0 {
		use.carried = c.findCarried(f, isTarget)
	}
	return use
}

// losesScratch reports whether an instruction is a call that may pass a linker's code. before precedes it.
func (c *checker) losesScratch(before, in *instruction) bool {
	if in.Flow == isa.IndirectCall {
		return !c.hasDescriptors || !c.arch.Idioms.MayCallDescriptor(before.bytes, in.bytes)
	}
	return in.Flow.Direct() && c.isLinkageEntry(in.target())
}

// findCarried returns the registers that some run of straight code in a function reads before it replaces them,
// or sets for someone else, such as a callee in assembly. The assembler's temporary is never an argument, and a test
// for nil loads it for no one.
func (c *checker) findCarried(f *function, isTarget map[uint64]bool) (carried isa.Regs) {
	var replaced, unread isa.Regs
	for in, ok := c.oldAt(f.start); ok && in.addr < f.end; in, ok = c.oldAt(in.end()) {
		effects := ownEffects(&in)
		carried |= effects.Reads &^ replaced
		replaced |= effects.Replaces
		unread = unread&^effects.Reads | effects.Writes
		if in.Flow != isa.Next || isTarget[in.end()] {
			carried |= unread &^ c.arch.GoTemporary.Set()
			replaced, unread = 0, 0
		}
	}
	return carried
}
