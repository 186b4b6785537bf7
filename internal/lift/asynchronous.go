package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// This file finds the signs that unwinding may start at an instruction which is no call.

// CancelsAnywhere reports whether the program can let a thread be cancelled at any instruction.
func (p *Program) CancelsAnywhere() bool {
	setsCancelType := func(s elfimage.Symbol) bool { return s.Name == "pthread_setcanceltype" }
	return slices.ContainsFunc(p.Image.DynSymbols, setsCancelType)
}

// ThrowsAtFaults reports whether some code expects a signal handler to turn its faults into exceptions, as Ada does,
// and C++ with -fnon-call-exceptions.
func (p *Program) ThrowsAtFaults() bool { return p.throwsAtFaults() }

func (p *Program) findFaultHandler() bool {
	for i := range p.parts {
		pt := &p.parts[i]
		if pt.fde == nil || pt.fde.LSDA == 0 || pt.skip != Eligible {
			continue
		}
		if table, err := p.Frames.LSDA(pt.fde); err == nil && slices.ContainsFunc(table.Sites, p.handlesFault) {
			return true
		}
	}
	return false
}

// handlesFault reports whether a site has a landing pad for code that uses memory and makes no call.
func (p *Program) handlesFault(site unwind.CallSite) (usesMemory bool) {
	if site.Pad == 0 {
		return false
	}
	for _, in := range p.Instructions(&Block{Addr: site.Start, Len: uint32(site.End - site.Start)}) {
		if in.Flow.IsCall() {
			return false
		}
		m, hasOperand := in.Memory()
		usesMemory = usesMemory || hasOperand && m.Base != p.Arch.StackPointer
	}
	return usesMemory
}
