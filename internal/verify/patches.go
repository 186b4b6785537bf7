package verify

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/parallel"
	"github.com/temper-opt/temper/internal/unwind"
	"github.com/temper-opt/temper/internal/x86"
)

// findPatches finds the old entries that have become jumps, and shows that each leads to its own copy.
func (c *checker) findPatches(context.Context) error {
	var ways []way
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
		w := way{kind: BadPatch, from: addr, to: now.target(), old: f.start}
		if old, _ := c.oldAt(addr); old.Flow == x86.Jump && old.Len == now.Len && c.settle(c.originOf(w.to)) != c.settle(w.old) {
			w.old = addr // only the jump after an endbr64 was re-aimed
		}
		c.patches, ways = append(c.patches, addr), append(ways, w)
	}
	c.report.Patches = len(c.patches)
	for _, w := range ways {
		if _, err := c.follow(w); err != nil {
			return err
		}
		if c.entered.add(w.to); !c.starts.has(w.to) {
			return violation(BadPatch, w.from, "it leads to no copy")
		}
	}
	return c.checkPointers()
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

// checkPointers shows that no symbol, relocation or probe points into a patch.
func (c *checker) checkPointers() error {
	addrs := c.after.Probes()
	for _, s := range slices.Concat(c.before.Symbols, c.before.DynSymbols) {
		if s.Defined() && c.insidePatch(s.Value) {
			addrs = append(addrs, s.Value)
		}
	}
	for _, r := range c.before.Relocations {
		if addr, ok := c.before.Pointee(r); ok && c.insidePatch(addr) {
			addrs = append(addrs, addr)
		}
	}
	if i := slices.IndexFunc(addrs, c.insidePatch); i >= 0 {
		return violation(BadPatch, addrs[i], "a symbol, pointer or probe leads inside it")
	}
	return nil
}

// checkOldCode shows that each changed byte of the old code is in a patch, or in the distance of a call or branch
// that still leads to the same work, and that no instruction or landing pad leads inside a patch.
func (c *checker) checkOldCode(ctx context.Context) error {
	var explained, reaimed atomic.Int64
	err := parallel.Each(ctx, len(c.originals), func() func(int) error {
		return func(i int) error {
			bytes, branches, err := c.checkOldFunction(&c.originals[i])
			explained.Add(int64(bytes))
			reaimed.Add(int64(branches))
			return err
		}
	})
	if err != nil {
		return err
	}
	c.report.Reaimed = int(reaimed.Load())
	changed := 0
	for i := range c.before.Sections {
		if s := &c.before.Sections[i]; s.Executable() {
			n, err := c.countChanges(s)
			if changed += n; err != nil {
				return err
			}
		}
	}
	if changed != int(explained.Load()) {
		return violation(StrayChange, 0, "a byte of the old code differs where no instruction is known")
	}
	return nil
}

// countChanges returns how many bytes of a section differ outside the patches.
func (c *checker) countChanges(s *elfimage.Section) (n int, err error) {
	old, now := c.before.Content(s), c.after.From(s.Addr)
	if len(now) < len(old) {
		return 0, violation(StrayChange, s.Addr, "code of the original is missing")
	}
	patches := c.patches
	for at := nextDifference(old, now, 0); at < len(old); at = nextDifference(old, now, at+1) {
		addr := s.Addr + uint64(at)
		for len(patches) > 0 && patches[0]+x86.LongJumpLen <= addr {
			patches = patches[1:]
		}
		if len(patches) == 0 || addr < patches[0] {
			n++
		}
	}
	return n, nil
}

func (c *checker) checkOldFunction(f *function) (changed, reaimed int, err error) {
	oldCode, newCode := c.before.From(f.start), c.after.From(f.start)
	size := min(int(f.end-f.start), len(oldCode), len(newCode))
	var patch, patchEnd uint64
	if i, _ := slices.BinarySearch(c.patches, f.start); i < len(c.patches) && c.patches[i] < f.end {
		patch, patchEnd = c.patches[i], c.patches[i]+x86.LongJumpLen
	}
	var old, now instruction
	difference := nextDifference(oldCode[:size], newCode, 0)
	plain := x86.Plain()
	for at := 0; at < size; at += int(old.Len) {
		if old.Len = uint8(plain.Of(oldCode[at:])); old.Len > 0 && difference >= at+int(old.Len) {
			continue
		}
		if !old.Decode(oldCode[at:]) {
			break
		}
		old.addr, old.bytes = f.start+uint64(at), oldCode[at:][:old.Len]
		if old.RelAt != 0 && old.Flow != x86.Trap && !old.IsNop() && !c.isNear(&old, f) && c.insidePatch(old.target()) {
			return 0, 0, violation(BadPatch, old.target(), "an instruction of the original leads inside it")
		}
		if old.RIPRelative() && c.isDropped(old.target()) {
			return 0, 0, violation(StrayChange, old.addr, "it refers to an old table, which is gone")
		}
		if difference >= min(at+int(old.Len), size) {
			continue
		}
		difference = nextDifference(oldCode[:size], newCode, at+int(old.Len))
		if old.addr >= patch && old.addr < patchEnd {
			continue // countChanges sees to what sticks out of the patch
		}
		if !now.decode(newCode[at:], old.addr) || !old.Flow.Direct() || !sameButForDistance(&now, &old) {
			return 0, 0, violation(StrayChange, old.addr, "an instruction of the original differs")
		}
		if _, err := c.follow(way{kind: BadPatch, from: old.addr, to: now.target(), old: old.target()}); err != nil {
			return 0, 0, err
		}
		if c.entered.add(now.target()); !c.starts.has(now.target()) {
			return 0, 0, violation(BadPatch, old.addr, "it leads to no copy")
		}
		for i := range old.bytes {
			if old.bytes[i] != now.bytes[i] {
				changed++
			}
		}
		reaimed++
	}
	return changed, reaimed, c.checkOldPads(f.fde)
}

// isNear reports whether an instruction's target is in its own function, and too far in for a patch.
func (c *checker) isNear(in *instruction, f *function) bool {
	return in.target() >= f.start+x86.MaxLen && in.target() < f.end
}

func (c *checker) checkOldPads(fde *unwind.FDE) error {
	if fde == nil || fde.LSDA == 0 {
		return nil
	}
	table, err := c.oldFrames.LSDA(fde)
	if err != nil {
		return nil // its function is then not copied, as checkCopies shows
	}
	for _, site := range table.Sites {
		if c.insidePatch(site.Pad) {
			return violation(BadPatch, site.Pad, "a landing pad lies inside it")
		}
	}
	return nil
}
