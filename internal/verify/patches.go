package verify

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// findPatches finds the old entries that have become jumps.
func (c *checker) findPatches(context.Context) error {
	for i := range c.originals {
		f := &c.originals[i]
		addr := c.patchPlace(f)
		var now instruction
		decodes := now.decode(c.arch, c.after.From(addr), addr)
		isPatch := decodes && now.Flow == isa.Jump && uint64(now.Len) == c.arch.PatchLen
		if !isPatch || bytes.HasPrefix(c.before.From(addr), now.bytes) {
			continue
		}
		c.blame(c.checkRoom(f, &now), f.start)
		c.patches = append(c.patches, addr)
	}
	c.report.Patches = len(c.patches)
	return nil
}

// patchPlace returns where a function may have a patch. That is after an instruction on which indirect calls must land.
// Any other change of the old code is judged by checkOldCode.
func (c *checker) patchPlace(f *function) uint64 {
	if first, ok := c.oldAt(f.start); ok && (first.IsBranchMarker() || c.enforcesMarks && first.Has(isa.SignsLink)) {
		return first.end()
	}
	return f.start
}

// checkPatches shows that each patch leads to its own copy, and that nothing leads inside one.
func (c *checker) checkPatches(context.Context) error {
	for _, addr := range c.patches {
		c.blame(c.checkPatch(addr), addr)
	}
	c.checkPointers()
	c.checkReferences(c.references)
	c.checkCases()
	return nil
}

func (c *checker) checkPatch(addr uint64) error {
	var now instruction
	now.decode(c.arch, c.after.From(addr), addr)
	t := transfer{kind: BadPatch, from: addr, to: now.target(), old: addr}
	entry := addr
	if f := c.oldFunctionAt(addr); f != nil {
		entry = f.start
	}
	// The copy may repeat a branch marker, but must not sign the return address again.
	if first, ok := c.oldAt(entry); ok && first.IsBranchMarker() && c.equivalent(c.originOf(t.to), entry) {
		t.old = entry
	}
	arrival, err := c.follow(t)
	if err != nil {
		return err
	}
	arrival = c.arrivalPastMarker(arrival, addr)
	comesBack := arrival >= entry && arrival <= addr && c.skipJumps(addr) != endlessLoop
	if !c.starts.has(t.to) || comesBack {
		return violation(BadPatch, t.from, "it leads to no copy")
	}
	c.entered.add(t.to)
	return nil
}

// arrivalPastMarker returns where a patch's way goes on, if it has only come to the copy of a marker, which is no work.
// Whether that way is right is judged with the rest of the copy.
func (c *checker) arrivalPastMarker(arrival, patch uint64) uint64 {
	var marker instruction
	if arrival < c.oldEnd || !marker.decode(c.arch, c.newFrom(arrival), arrival) || !marker.IsBranchMarker() {
		return arrival
	}
	next, err := c.follow(transfer{kind: BadPatch, from: patch, to: marker.end(), old: patch})
	if err != nil {
		return arrival
	}
	return next
}

// patchAround returns the patch that addr lies inside, past its first byte, or zero.
func (c *checker) patchAround(addr uint64) uint64 {
	if i, _ := slices.BinarySearch(c.patches, addr); i > 0 && addr < c.patches[i-1]+c.arch.PatchLen {
		return c.patches[i-1]
	}
	return 0
}

func (c *checker) insidePatch(addr uint64) bool { return c.patchAround(addr) != 0 }

// checkOutsidePatches blames the patch that addr lies inside, if there is one.
func (c *checker) checkOutsidePatches(addr uint64, detail string) {
	if patch := c.patchAround(addr); patch != 0 {
		c.blame(violation(BadPatch, addr, detail), patch)
	}
}

// checkRoom shows that a patch which is longer than its function covers only padding that never runs.
func (c *checker) checkRoom(f *function, patch *instruction) error {
	if f.end >= patch.end() {
		return nil
	}
	runsOn := true // past the function's last instruction
	for addr := f.start; addr < patch.end(); {
		in, ok := c.oldAt(addr)
		if !ok || addr >= f.end && (runsOn || !in.IsPadding() || c.oldFunctionAt(addr) != nil) {
			return violation(BadPatch, patch.addr, "it runs over the end of its function")
		}
		if addr < f.end {
			runsOn = in.Flow.Continues() || in.Flow == isa.Trap
		}
		addr = in.end()
	}
	return nil
}

// checkReferences shows that no instruction or word of the original leads inside a patch, or to a table that is gone.
func (c *checker) checkReferences(references []reference) {
	for _, ref := range references {
		target := uint64(ref.target)
		if patch := c.patchAround(target); patch != 0 {
			c.blame(violation(BadPatch, target, fmt.Sprintf("the original leads inside it, from %#x", ref.by)), patch)
		}
		if ref.kind == accessRef && c.isDropped(target) {
			c.blame(violation(StrayChange, uint64(ref.by), "it refers to an old table, which is gone"))
		}
	}
}

// checkCases shows that no jump table of the original leads inside a patch.
func (c *checker) checkCases() {
	var tables []uint32
	for i := range c.originals {
		if s := c.originals[i].summary; s != nil {
			tables = append(tables, s.tables...)
		}
	}
	slices.Sort(tables)
	for _, table := range slices.Compact(tables) {
		for target := range c.cases(uint64(table)) {
			c.checkOutsidePatches(target, "a jump table of the original leads inside it")
		}
	}
}

// checkUnresolvedJumps shows that no jump whose targets are unknown can land inside its function's patch.
// It can land only where the frame is the same as its own. With no frame, it is a call, unless the function has its
// own address to compute a target from.
func (c *checker) checkUnresolvedJumps(context.Context) error {
	resolved := map[uint64]bool{}
	for _, d := range c.newFlow.dispatches {
		resolved[c.originOf(d.jump)] = true
	}
	for _, jump := range c.newFlow.indirectJumps {
		old := c.originOf(jump)
		f := c.copiedNativeAt(old)
		if resolved[old] || f == nil || f.summary == nil {
			continue
		}
		i, _ := slices.BinarySearch(c.patches, f.start)
		if i == len(c.patches) || !f.contains(c.patches[i]) {
			continue
		}
		frame := c.frameAt(f, old).cfa
		isCall := frame.Offset == c.arch.ReturnAddressSize && !f.summary.takesOwnAddress
		if frame.Register == c.arch.CFI.StackPointer && !isCall {
			c.checkFramesInPatch(f, c.patches[i], old, frame)
		}
	}
	return nil
}

// checkFramesInPatch shows that no old instruction that starts inside a patch has the frame of an unresolved jump.
func (c *checker) checkFramesInPatch(f *function, patch, jump uint64, frame unwind.CFA) {
	in, ok := c.oldAt(patch)
	for ok && c.insidePatch(in.end()) && f.contains(in.end()) {
		if c.frameAt(f, in.end()).cfa == frame {
			c.blame(violation(BadPatch, in.end(), fmt.Sprintf("the jump at %#x may lead inside it", jump)), f.start)
		}
		in, ok = c.oldAt(in.end())
	}
}

// checkPointers shows that no symbol or probe points into a patch.
func (c *checker) checkPointers() {
	const detail = "a symbol or probe leads inside it"
	for _, addr := range c.after.Probes() {
		c.checkOutsidePatches(addr, detail)
	}
	for _, s := range slices.Concat(c.before.Symbols, c.before.DynSymbols) {
		if s.Defined() {
			c.checkOutsidePatches(s.Value, detail)
		}
	}
}
