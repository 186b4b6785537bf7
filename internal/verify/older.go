package verify

import (
	"context"
	"debug/elf"
	"slices"
)

// An older Temper changed a program's shape in ways that no output may now. What it wrote is still right
// if the original has no means to notice.

// excusesTableOrder needs the survey.
func (c *checker) excusesTableOrder() bool {
	dynamic := c.before.Segment(elf.PT_DYNAMIC)
	return c.origins.Outdated && dynamic != nil && !c.isNamed(dynamic.Vaddr) && !c.before.Defines("__cfi_check")
}

// excusesOldHeader needs the survey.
func (c *checker) excusesOldHeader() bool {
	return c.origins.Outdated && !c.isNamed(c.before.Segment(elf.PT_LOAD).Vaddr)
}

// excusesHoles holds for a fixed-address program, which needs no alignment and lies far below what mmap hands out.
func (c *checker) excusesHoles() bool { return c.origins.Outdated && !c.before.Movable() }

// excusePadBases finds the personality routines of C++ and Rust, of which every implementation reads an LPStart.
func (c *checker) excusePadBases(context.Context) error {
	if !c.origins.Outdated {
		return nil
	}
	c.readsPadBase = map[uint64]bool{}
	for i := range c.oldFrames.CIEs {
		cie := &c.oldFrames.CIEs[i]
		if _, seen := c.readsPadBase[cie.Personality]; !seen {
			names := c.oldFrames.RoutineNames(cie)
			c.readsPadBase[cie.Personality] = slices.Contains(names, "__gxx_personality_v0") || slices.Contains(names, "rust_eh_personality")
		}
	}
	return nil
}
