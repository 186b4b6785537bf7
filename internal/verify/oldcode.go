package verify

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// checkOldCode shows that each changed byte of the old code is in a patch, or in the distance of a call or branch
// that still leads to the same work, and that no landing pad lies inside a patch.
func (c *checker) checkOldCode(ctx context.Context) error {
	var explained, reaimed atomic.Int64
	err := c.workers.Each(ctx, len(c.originals), func() func(int) error {
		return func(i int) error {
			bytes, branches := c.checkOldFunction(&c.originals[i])
			explained.Add(int64(bytes))
			reaimed.Add(int64(branches))
			return nil
		}
	})
	if err := cmp.Or(err, c.faults.verdict()); err != nil {
		return err
	}
	c.report.Reaimed = int(reaimed.Load())
	changed := 0
	for i := range c.before.Sections {
		if s := &c.before.Sections[i]; s.Executable() {
			n, err := c.countChanges(s)
			if err != nil {
				return err
			}
			changed += n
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
		for len(patches) > 0 && patches[0]+c.arch.PatchLen <= addr {
			patches = patches[1:]
		}
		if len(patches) == 0 || addr < patches[0] {
			n++
		}
	}
	return n, nil
}

// checkOldFunction returns how many bytes of a function differ in re-aimed branches, and the number of those.
func (c *checker) checkOldFunction(f *function) (changed, reaimed int) {
	if !c.touchesCode(f.start) { // a stray FDE; checkData has seen its bytes
		return 0, 0
	}
	oldCode, newCode := c.before.From(f.start), c.after.From(f.start)
	size := min(int(f.end-f.start), len(oldCode), len(newCode))
	var patch, patchEnd uint64
	if i, _ := slices.BinarySearch(c.patches, f.start); i < len(c.patches) && c.patches[i] < f.end {
		patch, patchEnd = c.patches[i], c.patches[i]+c.arch.PatchLen
	}
	var old, now instruction
	difference := nextDifference(oldCode[:size], newCode, 0)
	for at, length := 0, 0; difference < size; at += length {
		length = c.plain.Of(oldCode[at:])
		if length > 0 && difference >= at+length {
			continue
		}
		if !old.decode(c.arch, oldCode[at:], f.start+uint64(at)) {
			break
		}
		length = int(old.Len)
		if difference >= min(at+length, size) {
			continue
		}
		difference = nextDifference(oldCode[:size], newCode, at+length)
		if old.addr >= patch && old.addr < patchEnd {
			continue // countChanges counts what sticks out of the patch
		}
		if !now.decode(c.arch, newCode[at:], old.addr) || !old.Flow.Direct() || !c.sameButForDistance(&now, &old) {
			c.blame(violation(StrayChange, old.addr, "an instruction of the original differs"))
			break
		}
		c.blame(c.checkReaimed(&old, &now), old.target()) // it is re-aimed because its target has a copy
		for i := range old.bytes {
			if old.bytes[i] != now.bytes[i] {
				changed++
			}
		}
		reaimed++
	}
	c.checkOldPads(f.fde)
	return changed, reaimed
}

func (c *checker) checkReaimed(old, now *instruction) error {
	if c.adaptedCalls[old.addr] { // see checkGoAsker
		return nil
	}
	if _, err := c.follow(transfer{kind: BadPatch, from: old.addr, to: now.target(), old: old.target()}); err != nil {
		return err
	}
	if !c.starts.has(now.target()) {
		return violation(BadPatch, old.addr, "it leads to no copy")
	}
	c.entered.add(now.target())
	return nil
}

func (c *checker) checkOldPads(fde *unwind.FDE) {
	if fde == nil || fde.LSDA == 0 {
		return
	}
	table, err := c.oldFrames.LSDA(fde)
	if err != nil {
		return // its function is then not copied, as checkCopies shows
	}
	for _, site := range table.Sites {
		c.checkOutsidePatches(site.Pad, "a landing pad lies inside it")
	}
}
