package verify

import (
	"iter"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
)

// labelTable is a jump table whose entries count from a label. Only the code that reads it tells how.
type labelTable struct {
	addr, label uint64
	size, scale uint8
	extension   isa.Extension // of an entry
}

// summingJump is an indirect jump to the sum of an address and an entry that is loaded from a table.
type summingJump struct {
	load, sum      int     // the steps
	addend         isa.Reg // to which the sum adds the entry
	tables, labels candidates
	// reloaded is the word of the frame from which the load gets its base, if it does.
	reloaded frameWord
}

// frameWord is zero for any other word than one of the frame.
type frameWord struct {
	base isa.Reg
	disp int32
}

// candidates holds the addresses that may reach a use: by known ways, and only by guessed ones.
type candidates struct{ known, guessed []uint64 }

func (c *candidates) add(addr uint64, isGuess bool) {
	list := &c.known
	if isGuess {
		list = &c.guessed
	}
	if !slices.Contains(*list, addr) {
		*list = append(*list, addr)
	}
}

func (c *candidates) best() []uint64 {
	if len(c.known) > 0 {
		return c.known
	}
	return c.guessed
}

// summingJumps holds those of one piece of code.
type summingJumps struct {
	all            []*summingJump
	byStep         map[int]*summingJump // by both the load and the sum
	tables, labels map[uint64]bool      // of any of them
}

func (w *addressFlow) findSummingJumps() (jumps summingJumps) {
	for i := range w.steps {
		jump := w.summingJumpAt(i)
		if jump == nil {
			continue
		}
		if jumps.byStep == nil {
			jumps = summingJumps{byStep: map[int]*summingJump{}, tables: map[uint64]bool{}, labels: map[uint64]bool{}}
		}
		base := w.steps[jump.load].op.Mem.Base
		if reload, ok := w.lastWrite(jump.load, base); ok {
			jump.reloaded = w.frameWordOf(reload, base.Set(), false)
		}
		jumps.all = append(jumps.all, jump)
		jumps.byStep[jump.load], jumps.byStep[jump.sum] = jump, jump
	}
	return jumps
}

// summingJumpAt returns nil if a step is no such jump.
func (w *addressFlow) summingJumpAt(step int) *summingJump {
	if w.steps[step].op.Op != isa.JumpReg {
		return nil
	}
	sum, ok := w.lastWrite(step, w.steps[step].op.Src)
	if !ok || w.steps[sum].op.Op != isa.LoadAddress {
		return nil
	}
	isEntry := func(reg isa.Reg) (load int, ok bool) {
		load, ok = w.lastWrite(sum, reg)
		return load, ok && entrySize(w.steps[load].op.Op) != 0
	}
	terms := w.steps[sum].op.Mem
	if load, ok := isEntry(terms.Index); ok {
		return &summingJump{load: load, sum: sum, addend: terms.Base}
	}
	if load, ok := isEntry(terms.Base); ok && terms.Scale == 1 && terms.Extension == isa.Whole {
		return &summingJump{load: load, sum: sum, addend: terms.Index}
	}
	return nil
}

// lastWrite returns the step that sets a register in the code that runs into another.
func (w *addressFlow) lastWrite(step int, reg isa.Reg) (writer int, ok bool) {
	const window = 64
	for i := step - 1; i >= max(step-window, 0) && w.steps[i].Flow.Continues(); i-- {
		if w.steps[i].writes.Has(reg) {
			return i, true
		}
	}
	return 0, false
}

func entrySize(load isa.Op) uint8 {
	return [256]uint8{isa.Load8: 1, isa.Load16: 2, isa.Load32: 4, isa.LoadSigned32: 4}[load]
}

// frameWordOf returns the word to which a step stores one of some registers, or from which it loads one.
func (w *addressFlow) frameWordOf(step int, regs isa.Regs, isStore bool) frameWord {
	access, ok := w.steps[step].access()
	m := access.Mem
	isInFrame := m.Base == w.arch.StackPointer || m.Base == w.arch.FramePointer
	at := slices.IndexFunc(access.Regs[:], regs.Has)
	if !ok || !isInFrame || access.IsStore != isStore || m.Index != isa.NoReg || at < 0 {
		return frameWord{}
	}
	return frameWord{m.Base, m.Disp + int32(at)*int32(access.Size)}
}

// noteSpill takes an address of data that is stored in the frame for the table of each jump that reloads that word.
func (w *addressFlow) noteSpill(j summingJumps, step int, holders isa.Regs, addr uint64) {
	word := w.frameWordOf(step, holders, true)
	for _, jump := range j.all {
		if word != (frameWord{}) && word == jump.reloaded {
			jump.tables.add(addr, w.isGuessing)
			j.tables[addr] = true
		}
	}
}

// noteUse records an address that some registers may hold at a step.
func (w *addressFlow) noteUse(j summingJumps, step int, holders isa.Regs, addr uint64) {
	switch jump := j.byStep[step]; {
	case jump == nil:
	case step == jump.load && holders.Has(w.steps[step].op.Mem.Base):
		jump.tables.add(addr, w.isGuessing)
		j.tables[addr] = true
	case step == jump.sum && holders.Has(jump.addend):
		jump.labels.add(addr, w.isGuessing)
		j.labels[addr] = true
	}
}

// onlyCountFrom reports whether some jump adds its entry to an address, and none takes its entry from there.
func (j summingJumps) onlyCountFrom(addr uint64) bool {
	return j.labels[addr] && !j.tables[addr]
}

func (w *addressFlow) noteLabelTables(jumps summingJumps) {
	for _, jump := range jumps.all {
		load, sum := w.steps[jump.load].op, w.steps[jump.sum].op.Mem
		labels := jump.labels.best()
		if len(labels) != 1 || w.oldFunctionAt(labels[0]) == nil {
			continue
		}
		if load.Op == isa.LoadSigned32 && sum.Extension == isa.Whole {
			sum.Extension = isa.Signed32
		}
		for _, addr := range jump.tables.best() {
			table := labelTable{addr, labels[0], entrySize(load.Op), sum.Scale, sum.Extension}
			w.markReferenced(addr)
			w.found.tables = append(w.found.tables, uint32(addr))
			w.found.labelTables = append(w.found.labelTables, table)
		}
	}
}

// indexLabelTables gathers the tables of all the functions, by their addresses.
func (c *checker) indexLabelTables() {
	c.labelTables, c.tableLabels = map[uint64][]labelTable{}, map[uint64]bool{}
	for i := range c.originals {
		if c.originals[i].summary == nil {
			continue
		}
		for _, table := range c.originals[i].summary.labelTables {
			if !slices.Contains(c.labelTables[table.addr], table) {
				c.labelTables[table.addr] = append(c.labelTables[table.addr], table)
			}
			c.tableLabels[table.label] = true
		}
	}
}

// labelCases yields where a table leads. It ends where something else is referenced, or an entry leaves the function.
func (c *checker) labelCases(table labelTable) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		f, size := c.oldFunctionAt(table.label), uint64(table.size)
		data := c.before.From(table.addr)
		for at := uint64(0); at+size <= uint64(len(data)) && (at == 0 || !c.isReferenced(table.addr+at)); at += size {
			entry := uint64(0)
			for _, b := range slices.Backward(data[at : at+size]) {
				entry = entry<<8 | uint64(b)
			}
			target := table.label + table.extension.Apply(entry)*uint64(table.scale)
			if !c.mayBeCaseOf(f, target) || !yield(target) {
				return
			}
		}
	}
}

// mayBeCaseOf allows the function's end, which is where compilers send the cases that cannot occur.
func (c *checker) mayBeCaseOf(f *function, target uint64) bool {
	return target%c.arch.PCQuantum == 0 && target >= f.start && target <= f.end
}
