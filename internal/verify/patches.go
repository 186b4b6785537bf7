package verify

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/unwind"
	"github.com/temper-opt/temper/internal/x86"
)

// findPatches finds the old entries that have become jumps.
func (c *checker) findPatches(context.Context) error {
	for i := range c.originals {
		f := &c.originals[i]
		addr := f.start
		if first, ok := c.oldAt(addr); ok && first.IsBranchMarker() {
			addr = first.end()
		}
		var now instruction
		if !now.decode(c.after.From(addr), addr) || now.Flow != x86.Jump || now.Len != x86.LongJumpLen ||
			bytes.HasPrefix(c.before.From(addr), now.bytes) {
			continue
		}
		if err := c.checkRoom(f, &now); err != nil {
			return err
		}
		c.patches = append(c.patches, addr)
	}
	c.report.Patches = len(c.patches)
	return nil
}

// checkPatches shows that each patch leads to its own copy, and that nothing leads inside one.
func (c *checker) checkPatches(context.Context) error {
	for _, addr := range c.patches {
		var now instruction
		now.decode(c.after.From(addr), addr)
		w := way{kind: BadPatch, from: addr, to: now.target(), old: addr}
		if f := c.oldFunctionAt(addr); f != nil && c.settle(c.originOf(w.to)) == c.settle(f.start) {
			w.old = f.start // the copy repeats an endbr64
		}
		if _, err := c.follow(w); err != nil {
			return err
		}
		if c.entered.add(w.to); !c.starts.has(w.to) {
			return violation(BadPatch, w.from, "it leads to no copy")
		}
	}
	return cmp.Or(c.checkPointers(), c.checkMentions(c.mentions), c.checkCases())
}

func (c *checker) originOf(addr uint64) uint64 {
	in, _ := c.newAt(addr, 0)
	return in.old
}

// checkRoom shows that a patch which is longer than its function covers only padding that never runs.
func (c *checker) checkRoom(f *function, patch *instruction) error {
	for addr, runs := f.start, true; addr < patch.end() && f.end < patch.end(); {
		in, ok := c.oldAt(addr)
		if !ok || addr >= f.end && (runs || !in.IsPadding() || c.oldFunctionAt(addr) != nil) {
			return violation(BadPatch, patch.addr, "it runs over the end of its function")
		}
		if addr < f.end {
			runs = in.Flow.Continues() || in.Flow == x86.Trap
		}
		addr = in.end()
	}
	return nil
}

// checkMentions shows that no instruction or word of the original leads inside a patch, or to a table that is gone.
func (c *checker) checkMentions(mentions []mention) error {
	for _, m := range mentions {
		if c.insidePatch(uint64(m.target)) {
			return violation(BadPatch, uint64(m.target), fmt.Sprintf("the original leads inside it, from %#x", m.by))
		}
		if m.kind == access && c.isDropped(uint64(m.target)) {
			return violation(StrayChange, uint64(m.by), "it refers to an old table, which is gone")
		}
	}
	return nil
}

// checkCases shows that no jump table of the original leads inside a patch.
func (c *checker) checkCases() error {
	for i := range c.originals {
		f := &c.originals[i]
		if f.uses == nil {
			continue
		}
		cases := c.cases(f)
		if i := slices.IndexFunc(cases, c.insidePatch); i >= 0 {
			return violation(BadPatch, cases[i], "a jump table of the original leads inside it")
		}
	}
	return nil
}

// checkUnresolvedJumps shows that no jump whose targets are unknown can land inside its function's patch.
// It can land only where the frame is the same as its own. With no frame, it is a call, unless the function has its
// own address to reckon from.
func (c *checker) checkUnresolvedJumps(context.Context) error {
	resolved := map[uint64]bool{}
	for _, d := range c.dispatches {
		resolved[c.originOf(d.jump)] = true
	}
	for _, jump := range c.jumps {
		old := c.originOf(jump)
		f := c.copiedNativeAt(old)
		if resolved[old] || f == nil || f.uses == nil {
			continue
		}
		i, _ := slices.BinarySearch(c.patches, f.start)
		if i == len(c.patches) || !f.contains(c.patches[i]) {
			continue
		}
		frame := c.frameAt(f, old)
		formsEntry := slices.ContainsFunc(f.uses.mentions, func(m mention) bool { return m.kind == operand && uint64(m.target) == f.start })
		if frame.CFA.Register != unwind.StackPointer || frame.CFA.Offset == 8 && !formsEntry {
			continue
		}
		for in, ok := c.oldAt(c.patches[i]); ok && c.insidePatch(in.end()) && f.contains(in.end()); in, ok = c.oldAt(in.end()) {
			if c.frameAt(f, in.end()).CFA == frame.CFA {
				return violation(BadPatch, in.end(), fmt.Sprintf("the jump at %#x may lead inside it", old))
			}
		}
	}
	return nil
}

// checkPointers shows that no symbol or probe points into a patch.
func (c *checker) checkPointers() error {
	addrs := c.after.Probes()
	for _, s := range slices.Concat(c.before.Symbols, c.before.DynSymbols) {
		if s.Defined() && c.insidePatch(s.Value) {
			addrs = append(addrs, s.Value)
		}
	}
	if i := slices.IndexFunc(addrs, c.insidePatch); i >= 0 {
		return violation(BadPatch, addrs[i], "a symbol or probe leads inside it")
	}
	return nil
}
