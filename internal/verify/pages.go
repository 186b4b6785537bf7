package verify

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// Where all instructions have one length, none holds a whole address. One forms a page, and others add offsets to that,
// perhaps far away. This file pairs them, by following each page through the registers.

// formsAddressesInSteps reports whether the architecture is of that kind.
func (c *checker) formsAddressesInSteps() bool { return c.arch.PCQuantum == c.arch.MaxLen }

// flowStep is a word of the original's code. One that does not decode counts as a trap.
type flowStep struct {
	instruction
	op     isa.Operation
	writes isa.Regs
	// holders has the registers in which the value that is being followed may come here.
	holders  isa.Regs
	isTarget bool // of a direct branch
}

// flowItem is a step, and registers whose way from there on is still to be followed.
type flowItem struct {
	step int
	regs isa.Regs
}

// addressFlow surveys one piece of the original's code after another.
type addressFlow struct {
	*checker
	code  addressRange
	found *codeSummary
	steps []flowStep
	// orphans holds the steps that nothing leads to, unless an indirect jump does.
	orphans []int
	// pages and addresses hold the steps that form each.
	pages, addresses map[uint64][]int
	work             []flowItem
	isGuessing       bool // the present way has passed an indirect jump
}

func (c *checker) newAddressFlow() *addressFlow {
	return &addressFlow{checker: c, pages: map[uint64][]int{}, addresses: map[uint64][]int{}}
}

// survey adds to a summary the addresses that some code forms in several instructions, or reads through a register.
func (w *addressFlow) survey(code addressRange, found *codeSummary) {
	if !w.formsAddressesInSteps() {
		return
	}
	code.start = min(elfimage.AlignUp(code.start, w.arch.PCQuantum), code.end)
	w.code, w.found = code, found
	w.read()
	for _, page := range slices.Sorted(maps.Keys(w.pages)) {
		w.followPage(page)
	}
	w.followAddresses()
	if !w.before.Movable() {
		w.noteNumbers()
	}
}

func (w *addressFlow) read() {
	clear(w.pages)
	clear(w.addresses)
	code := w.before.From(w.code.start)
	count := int(min(w.code.end-w.code.start, uint64(len(code))) / w.arch.MaxLen)
	w.steps = slices.Grow(w.steps[:0], count)[:count]
	clear(w.steps)
	for i := range w.steps {
		s, offset := &w.steps[i], uint64(i)*w.arch.MaxLen
		if !s.decode(w.arch, code[offset:], w.code.start+offset) {
			s.Inst.Inst = isa.Inst{Flow: isa.Trap}
			continue
		}
		s.op, s.writes = s.Operation(), s.Effects().Writes
		switch {
		case s.Flow.IsCall(): // a compiler that has seen the callee may keep a value in any other register
			s.writes = w.arch.Results | w.arch.Link.Set()
		case s.Flow.Direct():
			if target, ok := w.stepAt(s.target()); ok {
				w.steps[target].isTarget = true
			}
		case formsPage(&s.instruction):
			w.pages[s.target()] = append(w.pages[s.target()], i)
		case s.PCRelative() && s.op.Op == isa.LoadAddress:
			w.addresses[s.target()] = append(w.addresses[s.target()], i)
		}
	}
	w.findOrphans()
}

func (w *addressFlow) stepAt(addr uint64) (index int, ok bool) {
	offset := (addr - w.code.start) / w.arch.MaxLen
	return int(offset), offset < uint64(len(w.steps))
}

func (w *addressFlow) findOrphans() {
	w.orphans = w.orphans[:0]
	for i := 1; i < len(w.steps); i++ {
		if !w.steps[i].isTarget && !w.steps[i-1].Flow.Continues() {
			w.orphans = append(w.orphans, i)
		}
	}
}

// formsPage also knows what GNU ld leaves of an adrp at the end of a page, for the Cortex-A53's erratum 843419: an adr.
func formsPage(in *instruction) bool {
	const lastTwo = isa.RefPageSize - 8
	isRelaxed := in.Ref.Kind == isa.Adr21 && in.addr%isa.RefPageSize >= lastTwo && in.target()%isa.RefPageSize == 0
	return in.Ref.Kind == isa.Page21 || isRelaxed
}

// follow calls use for each step that the result of one of the sources may reach, with the registers that hold it.
// It takes the ways through indirect jumps last, since those are guesses.
func (w *addressFlow) follow(sources []int, use func(step int, holders isa.Regs)) {
	w.work, w.isGuessing = w.work[:0], false
	for _, i := range sources {
		w.visit(i+1, w.steps[i].op.Dst.Set())
	}
	var atJumps, atOrphans isa.Regs
	for i := 0; i < len(w.work); i++ {
		use(w.work[i].step, w.work[i].regs)
		atJumps |= w.pass(w.work[i])
		if i == len(w.work)-1 && atJumps != atOrphans {
			atOrphans, w.isGuessing = atJumps, true
			for _, orphan := range w.orphans {
				w.visit(orphan, atJumps)
			}
		}
	}
	for _, at := range w.work {
		w.steps[at.step].holders = 0
	}
}

// pass visits the successors of a step. If it is an indirect jump, it returns the holders instead.
func (w *addressFlow) pass(at flowItem) (atJump isa.Regs) {
	s := &w.steps[at.step]
	regs := at.regs &^ s.writes
	if s.op.Op == isa.Move && at.regs.Has(s.op.Src) {
		regs |= s.op.Dst.Set()
	}
	if s.Flow == isa.IndirectJump {
		return regs
	}
	if s.Flow.Continues() {
		w.visit(at.step+1, regs)
	}
	if target, ok := w.stepAt(s.target()); ok && s.Flow.IsDirectBranch() {
		w.visit(target, regs)
	}
	return 0
}

func (w *addressFlow) visit(step int, regs isa.Regs) {
	if step < len(w.steps) && regs&^w.steps[step].holders != 0 {
		w.work = append(w.work, flowItem{step, regs &^ w.steps[step].holders})
		w.steps[step].holders |= regs
	}
}

// followPage notes the addresses that are formed from a page. If the page is stored, or nothing here uses it, then
// other code may form any address on it.
func (w *addressFlow) followPage(page uint64) {
	isPaired, isStored := false, false
	w.follow(w.pages[page], func(step int, holders isa.Regs) {
		s := &w.steps[step]
		access, isAccess := s.access()
		switch {
		case s.op.Op == isa.LoadAddress && holders.Has(s.op.Mem.Base) && isPageOffset(s.op.Mem):
			addr := page + uint64(s.op.Mem.Disp)
			w.noteOperand(w.found, addr, s.addr, operandRef)
			w.addresses[addr] = append(w.addresses[addr], step)
			isPaired = true
		case isAccess && holders.Has(access.Mem.Base) && access.Mem.Disp >= 0:
			w.noteOperand(w.found, page+uint64(access.Mem.Disp), s.addr, accessRef)
			isPaired = true
		case isAccess && access.IsStore && holders&(access.Regs[0].Set()|access.Regs[1].Set()) != 0:
			isStored = true
		}
	})
	if isPaired && !isStored {
		return
	}
	for _, i := range w.pages[page] {
		if s := &w.steps[i]; s.Ref.Kind != isa.Page21 && !isPaired {
			w.noteOperand(w.found, page, s.addr, operandRef)
		} else {
			w.found.loosePages = append(w.found.loosePages, reference{uint32(page), uint32(s.addr), operandRef})
		}
	}
}

func (s *flowStep) access() (isa.Access, bool) {
	if s.Flow != isa.Next {
		return isa.Access{}, false
	}
	return s.Access()
}

func isPageOffset(m isa.Memory) bool {
	return m.Index == isa.NoReg && m.Disp >= 0 && m.Disp < isa.RefPageSize
}

// followAddresses notes where code reads its own bytes through a register, and which tables its jumps read.
func (w *addressFlow) followAddresses() {
	const mostOffsets = 2 // that GCC adds to an anchor, from which it reaches the data of a whole file
	jumps := w.findSummingJumps()
	formed := w.addresses
	for range 1 + mostOffsets {
		derived := map[uint64][]int{}
		for _, addr := range slices.Sorted(maps.Keys(formed)) {
			if w.found.jumpsIndirectly {
				w.followToJumps(addr, formed[addr], jumps, derived)
			}
		}
		formed = derived
	}
	w.noteLabelTables(jumps)
	for _, addr := range slices.Sorted(maps.Keys(w.addresses)) {
		if f := w.oldFunctionAt(addr); f != nil && f.start != addr && !jumps.onlyCountFrom(addr) {
			w.followToReads(addr)
		}
	}
}

// followToJumps notes the jumps that compute from an address, and adds to derived the data that lies at an offset.
func (w *addressFlow) followToJumps(addr uint64, sources []int, jumps summingJumps, derived map[uint64][]int) {
	isData := !w.touchesCode(addr)
	w.follow(sources, func(step int, holders isa.Regs) {
		w.noteUse(jumps, step, holders, addr)
		if isData {
			w.noteSpill(jumps, step, holders, addr)
		}
		op := &w.steps[step].op
		if !isData || !holders.Has(op.Mem.Base) {
			return
		}
		if op.Op == isa.LoadAddress && op.Mem.Index == isa.NoReg {
			sum := addr + uint64(op.Mem.Disp)
			derived[sum] = append(derived[sum], step)
		}
		if op.Op == isa.Load64 && op.Mem.Index != isa.NoReg {
			w.found.tables = append(w.found.tables, uint32(addr))
		}
	})
}

func (w *addressFlow) followToReads(addr uint64) {
	w.follow(w.addresses[addr], func(step int, holders isa.Regs) {
		s := &w.steps[step]
		if access, ok := s.access(); ok && holders.Has(access.Mem.Base) {
			w.noteOperand(w.found, addr, s.addr, accessRef)
		}
	})
}

// noteNumbers notes the constants of a fixed-address program that are built in straight code, or loaded from among it.
func (w *addressFlow) noteNumbers() {
	var values [isa.NoReg + 1]uint64
	var known isa.Regs
	for i := range w.steps {
		s := &w.steps[i]
		wasKnown := known.Has(s.op.Dst)
		known &^= s.writes
		value := &values[s.op.Dst]
		switch {
		case !s.Flow.Continues():
			known = 0
		case s.op.Op == isa.MoveImm:
			*value = uint64(s.op.Imm)
			known |= s.op.Dst.Set()
		case s.op.Op == isa.MoveKeep && wasKnown:
			*value = *value&^(0xffff<<s.op.Shift) | uint64(s.op.Imm)<<s.op.Shift
			known |= s.op.Dst.Set()
			if w.mayBeAddress(*value) && !w.isExtended(i) {
				w.noteOperand(w.found, *value, s.addr, numberRef)
			}
		case s.op.Op == isa.Load64 && s.PCRelative():
			if data := w.before.From(s.target()); len(data) >= 8 && w.mayBeAddress(binary.LittleEndian.Uint64(data)) {
				w.noteOperand(w.found, binary.LittleEndian.Uint64(data), s.addr, numberRef)
			}
		}
	}
}

// isExtended reports whether the next use of a step's result replaces some more of its bits.
func (w *addressFlow) isExtended(step int) bool {
	const window = 32
	reg := w.steps[step].op.Dst
	for i := step + 1; i < min(step+window, len(w.steps)) && w.steps[i].Flow == isa.Next; i++ {
		if effects := w.steps[i].Effects(); (effects.Reads | effects.Writes).Has(reg) {
			return w.steps[i].op.Op == isa.MoveKeep
		}
	}
	return false
}

// checkPagedHolders takes every page that some code forms together with every offset that it adds. That covers the ways
// which the survey does not follow, such as those through the stack or a landing pad.
func (c *checker) checkPagedHolders(code addressRange, reaimed map[uint64][]uint64) {
	var in instruction
	pages := map[uint64]uint64{}
	var offsets [isa.RefPageSize]bool
	code.start = min(elfimage.AlignUp(code.start, c.arch.PCQuantum), code.end)
	bytes := c.before.From(code.start)
	bytes = bytes[:min(uint64(len(bytes)), code.end-code.start)]
	for at := uint64(0); at < uint64(len(bytes)); at += c.arch.PCQuantum {
		if !in.decode(c.arch, bytes[at:], code.start+at) {
			continue
		}
		op := in.Operation()
		switch {
		case formsPage(&in) && len(reaimed[in.target()]) > 0:
			pages[in.target()] = in.addr
		case op.Op == isa.LoadAddress && op.Mem.Base < c.arch.StackPointer && isPageOffset(op.Mem):
			offsets[op.Mem.Disp] = true
		}
	}
	for page, holder := range pages {
		for _, addr := range reaimed[page] {
			if offsets[addr-page] {
				c.checkNotReaimed(addr, holder)
			}
		}
	}
}

// checkPages shows that no page is formed from which an instruction may get an address whose pointers were changed.
func (c *checker) checkPages() {
	reaimed := map[uint64][]uint64{}
	for addr := range c.reaimedTo {
		page := addr &^ (isa.RefPageSize - 1)
		reaimed[page] = append(reaimed[page], addr)
	}
	checkLoose := func(pages []reference) {
		for _, page := range pages {
			for _, addr := range reaimed[uint64(page.target)] {
				c.checkNotReaimed(addr, uint64(page.by))
			}
		}
	}
	checkLoose(c.loosePages)
	for _, gap := range c.unreadGaps {
		c.checkPagedHolders(gap, reaimed)
	}
	for i := range c.originals {
		f := &c.originals[i]
		c.checkPagedHolders(addressRange{f.start, f.end}, reaimed)
		checkLoose(f.loosePages)
	}
}
