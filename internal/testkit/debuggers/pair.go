package debuggers

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// A pair is an original and its rewrite.
type pair struct {
	original, output *elfimage.Image
	origins          *origin.Map
}

func openPair(originalPath, outputPath string) (*pair, error) {
	original, err := elfimage.Open(originalPath)
	if err != nil {
		return nil, err
	}
	output, err := elfimage.Open(outputPath)
	if err != nil {
		original.Close()
		return nil, err
	}
	p := &pair{original: original, output: output}
	if s := output.Section(origin.Section); s == nil {
		err = errors.New("it has no origin map")
	} else {
		p.origins, err = origin.Decode(output.Content(s))
	}
	if err != nil {
		p.close()
		return nil, fmt.Errorf("%s: %w", outputPath, err)
	}
	return p, nil
}

func (p *pair) close() {
	p.original.Close()
	p.output.Close()
}

func instructionAt(img *elfimage.Image, addr uint64) (isa.Inst, bool) {
	var inst decode.Inst
	ok := inst.Decode(img.Arch, img.From(addr))
	return inst.Inst, ok
}

// A candidate is an instruction of a hot copy.
type candidate struct{ addr, old uint64 }

// chooseCandidates draws instructions with different origins, evenly over the hot code. Every fourth is in a call that
// Temper has inlined, as long as those last.
func (p *pair) chooseCandidates(count int, seed uint64) (chosen []candidate) {
	all, inlined := p.hotInstructions()
	random := rand.New(rand.NewPCG(seed, 0))
	for _, list := range [][]candidate{all, inlined} {
		random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	}
	isTaken := map[uint64]bool{}
	for len(chosen) < count && len(all) > 0 {
		list := &all
		if len(chosen)%4 == 0 && len(inlined) > 0 {
			list = &inlined
		}
		next := (*list)[0]
		*list = (*list)[1:]
		if !isTaken[next.old] {
			isTaken[next.old] = true
			chosen = append(chosen, next)
		}
	}
	return chosen
}

// hotInstructions leaves out those that transfer control and those that do nothing. A copy may do without them, and
// then their hits could not be counted.
func (p *pair) hotInstructions() (all, inlined []candidate) {
	hot := p.output.Section(origin.HotSection)
	if hot == nil {
		return nil, nil
	}
	for span := range p.origins.Within(hot.Addr, hot.Addr+hot.Size) {
		for addr := uint64(span.New); span.Kind == origin.Copied && addr < uint64(span.End); {
			inst, ok := instructionAt(p.output, addr)
			if !ok {
				break
			}
			if inst.Flow == isa.Next && !inst.IsNop() && !inst.IsBranchMarker() {
				all = append(all, candidate{addr, span.OldAt(addr)})
				if span.Context != origin.NoContext {
					inlined = append(inlined, all[len(all)-1])
				}
			}
			addr += uint64(inst.Len)
		}
	}
	return all, inlined
}

// instances returns every address at which the output has an instruction of the original.
func (p *pair) instances(moves *origin.Inverse, old uint64) (addrs []uint64) {
	if !p.isUnderJump(old) {
		addrs = append(addrs, old)
	}
	for _, move := range moves.Overlapping(old, old+1) {
		if !move.IsAuxiliary {
			addrs = append(addrs, move.Body+old-move.OldStart)
		}
	}
	return addrs
}

// isUnderJump reports whether the jump at an old entry covers an address.
func (p *pair) isUnderJump(addr uint64) bool {
	arch := p.output.Arch
	for start := addr - arch.PatchLen + arch.PCQuantum; start <= addr; start += arch.PCQuantum {
		inst, ok := instructionAt(p.output, start)
		isJump := ok && inst.Flow.IsDirectBranch() && !inst.Flow.IsCall() && !inst.Flow.IsConditional()
		if isJump && addr < start+uint64(inst.Len) && p.differAt(start) {
			return true
		}
	}
	return false
}

// differAt reports whether the smallest unit of code at an address has changed.
func (p *pair) differAt(addr uint64) bool {
	return !bytes.HasPrefix(p.original.From(addr), p.output.From(addr)[:p.output.Arch.PCQuantum])
}

// standsFor reports whether an address in a copy is that of an old instruction, or the return address of an old call.
func (p *pair) standsFor(addr, old uint64) bool {
	if span, ok := p.origins.Lookup(addr); ok && span.OldAt(addr) == old {
		return true
	}
	span, ok := p.origins.Lookup(addr - 1)
	if !ok {
		return false
	}
	if span.Kind == origin.Copied {
		return span.OldAt(addr-1)+1 == old
	}
	call, ok := instructionAt(p.original, uint64(span.Old))
	end := uint64(span.Old) + uint64(call.Len)
	return ok && end == old
}
