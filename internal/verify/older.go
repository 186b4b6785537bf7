package verify

import (
	"context"
	"debug/elf"
	"slices"
)

// An older Temper changed a program's shape in ways that no output may now. What it wrote is still right
// if the original has no means to notice.

// excusesTableOrder holds if nothing can count the symbols by the order of the tables. It needs the survey.
func (c *checker) excusesTableOrder() bool {
	dynamic := c.before.Segment(elf.PT_DYNAMIC)
	return c.origins.Outdated && dynamic != nil && !c.isReferenced(dynamic.Vaddr) && !c.before.Defines("__cfi_check")
}

// excusesOldHeader holds if nothing refers to the ELF header. It needs the survey.
func (c *checker) excusesOldHeader() bool {
	return c.origins.Outdated && !c.isReferenced(c.before.Segment(elf.PT_LOAD).Vaddr)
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
			c.readsPadBase[cie.Personality] = slices.ContainsFunc(names, func(name string) bool {
				return name == "__gxx_personality_v0" || name == "rust_eh_personality"
			})
		}
	}
	return nil
}
