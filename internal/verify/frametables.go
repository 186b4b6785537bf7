package verify

import (
	"bytes"
	"context"
	"debug/elf"
	"slices"
	"sync"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// checkFrameTables shows that the old code keeps its FDEs, and that the index leads to them and the new ones.
func (c *checker) checkFrameTables(context.Context) (err error) {
	c.oldFrames, err = unwind.Read(c.before)
	if err == nil {
		c.newFrames, err = unwind.Read(c.after)
	}
	if err != nil {
		return violation(BadUnwind, 0, "the file "+err.Error())
	}
	c.personalities = sync.OnceValue(c.oldFrames.Personalities)
	fdes := c.newFrames.FDEs
	for i := range c.oldFrames.FDEs {
		if old := &c.oldFrames.FDEs[i]; i >= len(fdes) || !c.sameFDE(old, &fdes[i]) {
			return violation(BadUnwind, old.Start, "the original's FDE is missing or changed")
		}
	}
	if len(fdes) > len(c.oldFrames.FDEs) {
		return c.checkFrameIndex()
	}
	// Only Go functions have copies. The old tables are then data like any other.
	old, now := c.before.Segment(elf.PT_GNU_EH_FRAME), c.after.Segment(elf.PT_GNU_EH_FRAME)
	if (old == nil) != (now == nil) || old != nil && (old.Vaddr != now.Vaddr || old.Memsz != now.Memsz) {
		return violation(BadUnwind, 0, "the index has moved")
	}
	return nil
}

// checkFrameIndex shows that the new index leads to every FDE, and notes which of the old tables are gone.
func (c *checker) checkFrameIndex() error {
	fdes := c.newFrames.FDEs
	index, section, err := unwind.ReadIndex(c.after)
	if err != nil || len(index) != len(fdes) || section != c.after.Section(elfimage.FrameSection).Addr {
		return violation(BadUnwind, section, "the index does not match .eh_frame")
	}
	anchored := false
	for i, entry := range index {
		want := unwind.IndexEntry{Start: fdes[i].Start, FDE: c.newFrames.Address(&fdes[i])}
		if i < len(c.oldFrames.FDEs) && c.oldFrames.FDEs[i].Anchored {
			want.FDE, anchored = c.oldFrames.Address(&c.oldFrames.FDEs[i]), true
		}
		if entry != want {
			return violation(BadUnwind, entry.Start, "the index does not lead to its FDE")
		}
	}
	oldIndex, _, _ := unwind.ReadIndex(c.before)
	for _, entry := range oldIndex {
		if !c.before.Section(elfimage.FrameSection).Contains(entry.FDE) {
			return violation(BadUnwind, entry.Start, "the original has an FDE outside .eh_frame, which is lost")
		}
	}
	for _, name := range []string{elfimage.FrameSection, elfimage.FrameIndexSection} {
		if s := c.before.Section(name); s != nil && c.isGone(s) && !anchored {
			c.dropped = append(c.dropped, gotables.Range{Start: s.Addr, End: s.Addr + s.Size})
		}
	}
	return nil
}

func (c *checker) sameFDE(old, now *unwind.FDE) bool {
	program := c.newFrames.Program(now)
	rest, same := bytes.CutPrefix(program, c.oldFrames.Program(old))
	sameRows := same && len(bytes.Trim(rest, "\x00")) == 0 || old.Anchored // unwinders go on reading its old record
	return sameRows && old.Start == now.Start && old.End == now.End && old.LSDA == now.LSDA &&
		c.oldFrames.CIEs[old.CIE].SameRules(&c.newFrames.CIEs[now.CIE])
}

// checkPersonalities shows that no personality routine can tell a copy's tables from its original's.
func (c *checker) checkPersonalities(context.Context) error {
	personalities := c.personalities()
	for i := range c.originals {
		f := &c.originals[i]
		if f.fde == nil || f.pieces == 0 {
			continue
		}
		switch personalities[f.fde.CIE] {
		case unwind.Foreign:
			c.blameCopied(f, "its personality routine is not known")
		case unwind.Unidentified:
			if f.pieces > 1 || f.fde.LSDA == 0 {
				c.blameCopied(f, "its personality routine is not known, and it is not in one piece with one table")
			}
		}
	}
	return nil
}

// isOrdinary reports whether a CIE's personality routine is none, or one that the original has and Temper knows.
func (c *checker) isOrdinary(personality uint64) bool {
	if personality == 0 {
		return true
	}
	i := slices.IndexFunc(c.oldFrames.CIEs, func(cie unwind.CIE) bool { return cie.Personality == personality })
	return i >= 0 && c.personalities()[i] == unwind.Ordinary
}
