package link

import (
	"bytes"
	"debug/elf"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// Where jumps reach only so far, old code may reach the start of the new and yet not its end. A veneer stands between
// the two, and is one more jump. It changes no register, and its target needs no marker, so it can stand in any way.

// veneers is their section. Only as many as are needed are used.
type veneers struct {
	arch     *isa.Arch
	section  *elfimage.NewSection // nil if every jump reaches
	byTarget map[uint64]uint64
	spans    []origin.Span
}

// OutOfReachError names the functions that must stay as they are, because a jump to or from their copies cannot reach.
type OutOfReachError struct{ Functions []*lift.Function }

func (e *OutOfReachError) Error() string {
	return "its code lies too far from the end of its memory for a jump to reach the copies; " +
		"allocate its largest arrays when it runs"
}

// addVeneers adds a section with room for a veneer to each place that old and new code have in common.
func addVeneers(w *elfimage.Writer, in Input) *veneers {
	arch := in.Program.Arch
	v := &veneers{arch: arch, byTarget: map[uint64]uint64{}}
	if arch.Reach > elfimage.AddressLimit {
		return v
	}
	section := w.Add(origin.VeneerSection, elf.PF_R|elf.PF_X, arch.PCQuantum)
	if !arch.Reaches(in.Program.CodeStart(), section.Addr+Extent(in.Copies)) {
		v.section = section.Fill(bytes.Repeat([]byte{arch.Filler}, countCrossings(in.Copies)*int(arch.PatchLen)))
	}
	return v
}

// Extent returns more bytes than the copies will span once they are placed.
func Extent(copies []*emit.Copy) (size uint64) {
	const perFragment, slack = 2 * plan.LineSize, 32 << 10 // for alignment, for margins and for errata
	for _, c := range copies {
		for _, f := range c.Fragments {
			size += uint64(len(f.Code) + min(len(f.Code), 1)*perFragment)
		}
		size += uint64(len(c.Contexts)) * plan.LineSize
	}
	return size + slack
}

// countCrossings counts the patches, and the old addresses to which copies jump.
func countCrossings(copies []*emit.Copy) int {
	old := map[emit.Reference]bool{}
	for _, c := range copies {
		for _, f := range c.Fragments {
			for _, fixup := range f.Fixups {
				isOld := fixup.To.Kind == emit.OldAddress || fixup.To.Kind == emit.OldEntry
				if isOld && fixup.Field.Kind == target.Branch26 {
					old[fixup.To] = true
				}
			}
		}
	}
	for _, c := range copies {
		for _, entry := range c.Entries {
			delete(old, emit.Reference{Value: uint32(entry.Old), Kind: emit.OldEntry})
		}
	}
	return len(copies) + len(old)
}

// routeBranches gives a veneer to each jump between old and new code that needs one.
func (p *placement) routeBranches(t target.Target) error {
	if p.veneers.section == nil {
		return nil
	}
	var distant []*lift.Function
	for i := range p.copies {
		if c := &p.copies[i]; !p.route(c, t) {
			distant = append(distant, c.Function)
		}
	}
	if len(distant) > 0 {
		return &OutOfReachError{distant}
	}
	return nil
}

// route reports whether all the jumps of a copy can be made to reach.
func (p *placement) route(c *placedCopy, t target.Target) bool {
	v := p.veneers
	// Go's runtime must know the function of every pc.
	connects := func(from, to, old uint64) bool {
		return v.arch.Reaches(from, to) || c.Function.Go == nil && v.add(t, from, to, old)
	}
	if c.Patch != 0 && !connects(c.Patch, p.patchTarget(c), c.Entries[0].Old+uint64(c.PatchSkips)) {
		return false
	}
	for area, f := range c.Fragments {
		// Copies that all reach the veneers also reach each other.
		if len(f.Code) > 0 && !v.arch.Reaches(v.section.Addr, c.addrs[area]+uint64(len(f.Code))) {
			return false
		}
		for _, fixup := range f.Fixups {
			from, to := c.addrs[area]+uint64(fixup.Field.At), p.resolve(c, fixup.To)
			if fixup.Field.Kind == target.Branch26 && to < v.section.Addr && !connects(from, to, to) {
				return false
			}
		}
	}
	return true
}

// add reports whether a veneer leads from one address to another, which is old or the copy of old.
func (v *veneers) add(t target.Target, from, to, old uint64) bool {
	addr, exists := v.byTarget[to]
	if !exists {
		addr = v.section.Addr + uint64(len(v.spans))*v.arch.PatchLen
	}
	if !v.arch.Reaches(from, addr) || !v.arch.Reaches(addr, to) {
		return false
	}
	if !exists {
		v.byTarget[to] = addr
		v.spans = append(v.spans, origin.Span{Kind: origin.Veneer, New: uint32(addr), Old: uint32(old)})
		t.AppendBranch(v.section.Data[:addr-v.section.Addr], target.Branch{Long: true}, int32(to-addr))
	}
	return true
}

// wayTo returns where a jump goes first.
func (v *veneers) wayTo(from, to uint64) uint64 {
	if v.arch.Reaches(from, to) {
		return to
	}
	return v.byTarget[to]
}

func (v *veneers) appendSpans(spans []origin.Span) []origin.Span {
	if len(v.spans) == 0 {
		return spans
	}
	end := v.spans[len(v.spans)-1].New + uint32(v.arch.PatchLen)
	return append(append(spans, v.spans...), origin.Span{Kind: origin.Gap, New: end})
}
