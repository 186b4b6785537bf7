package link

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// patchEntries makes the old entries jump to the copies, and returns where those jumps are, ascending.
func (p *placement) patchEntries(w *elfimage.Writer, t target.Target) (patches []uint64) {
	var jump []byte
	for i := range p.copies {
		c := &p.copies[i]
		if c.Patch == 0 {
			continue
		}
		distance := p.veneers.wayTo(c.Patch, p.patchTarget(c)) - c.Patch
		jump = t.AppendBranch(jump[:0], target.Branch{Long: true}, int32(distance))
		w.Edit(c.Patch, jump)
		patches = append(patches, c.Patch)
	}
	slices.Sort(patches)
	return patches
}

func (p *placement) patchTarget(c *placedCopy) uint64 {
	return p.entries[c.Entries[0].Old] + uint64(c.PatchSkips)
}

// reaimBranches aims the old calls and jumps straight at the copies, unless a patch has overwritten them.
func (p *placement) reaimBranches(w *elfimage.Writer, t target.Target, program *lift.Program, patches []uint64) {
	var edit []byte
	for site := range program.Sites {
		entry, isCopied := p.entries[site.Target]
		if !isCopied || !program.Arch.Reaches(site.Addr, entry) {
			continue
		}
		for len(patches) > 0 && patches[0]+program.Arch.PatchLen <= site.Addr {
			patches = patches[1:]
		}
		if len(patches) > 0 && patches[0] < site.End {
			continue
		}
		var addr uint64
		edit, addr = t.AppendReaimed(edit[:0], site, entry)
		w.Edit(addr, edit)
	}
}
