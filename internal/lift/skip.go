package lift

import (
	"context"
)

// skipPatchable skips the functions that start with room for a tracer's patch.
func (p *Program) skipPatchable() {
	for i := range p.Functions {
		f := &p.Functions[i]
		if entry := &p.parts[f.parts[0]]; entry.startsPatchable && !entry.midFrame && !p.IsProbe(f.Addr) {
			entry.skipFor(PatchableEntry)
		}
	}
}

// skipOverlapped skips the parts that another one enters within an instruction.
func (p *Program) skipOverlapped() {
	for i := range p.parts {
		for _, t := range p.parts[i].transfers {
			if target := uint64(t.target); !p.starts.has(target) {
				p.skipAt(target, Overlapping)
			}
		}
	}
}

// skipDistant skips the parts from which no jump reaches past the old memory, where the copies go.
func (p *Program) skipDistant() {
	const leastRoom = 1 << 20
	for i := 0; i < len(p.parts) && !p.Arch.Reaches(p.parts[i].start, p.end+leastRoom); i++ {
		p.parts[i].skipFor(OutOfReach)
	}
}

// skipAt skips the part that holds addr, if one does.
func (p *Program) skipAt(addr uint64, reason Reason) {
	if i := p.findPart(addr); i >= 0 {
		p.parts[i].skipFor(reason)
	}
}

// settleSkips gives each function the first reason that any of its parts has.
func (p *Program) settleSkips() {
	for i := range p.Functions {
		f := &p.Functions[i]
		for _, index := range f.parts {
			if f.Skip == Eligible {
				f.Skip = p.parts[index].skip
			}
		}
	}
}

// skipByGraph judges the few functions that only their graphs can clear: those with labels, and those in one piece.
func (p *Program) skipByGraph(ctx context.Context, labelled map[*Function][]label) error {
	var doubtful []*Function
	for i := range p.Functions {
		if f := &p.Functions[i]; f.Skip == Eligible && (f.Unsplittable || labelled[f] != nil) {
			doubtful = append(doubtful, f)
		}
	}
	verdicts := make([]Reason, len(doubtful))
	mayThread := make([]bool, len(doubtful))
	err := p.Workers.Each(ctx, len(doubtful), func() func(int) error {
		b := p.newBuilder(ForLayout)
		return func(i int) error {
			g, err := b.build(doubtful[i])
			if err != nil {
				return err
			}
			mayThread[i] = g.hasUnresolvedJump() || p.Arch.HasPages
			switch {
			case !b.jumpsToAll(g, labelled[g.Function]):
				verdicts[i] = LookedUpByPC
			case g.Function.Unsplittable && !g.replacesOriginal():
				verdicts[i] = UnknownRuntime
			}
			return nil
		}
	})
	if err != nil {
		return err
	}
	threading := p.newThreading()
	for i, f := range doubtful {
		if mayThread[i] && threading.adopt(f, labelled[f]) {
			continue
		}
		f.Skip = verdicts[i]
		if f.Skip != Eligible {
			p.pinTargets(f)
		}
	}
	return nil
}
