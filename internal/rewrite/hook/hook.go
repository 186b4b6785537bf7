package hook

import (
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// hook assembles the start-up routine. That can use no library, as it may be in libc itself or run before it.
//
// The steps are assembled in line, and any of them may jump to fail. Subroutines always return instead, as a shadow
// stack demands.
type hook struct {
	*amd64.Assembler
	*Runtime
	subroutines
	data     []byte
	dataAddr uint64

	head, claim amd64.Label
	// fail reports the problem. So does failCall, which adds the error that a system call left in RAX.
	fail, failCall amd64.Label
}

type subroutines struct {
	appendText, appendNumber, skipPrefix                    amd64.Label
	open, closeFile, read, write                            amd64.Label
	checkEntry, openPath, inspect, allocate, mapPart, blame amd64.Label
}

func (r *Runtime) assemble(dataAddr uint64) (code, data []byte) {
	h := newHook(r, dataAddr)
	h.enter()
	h.readLimits()
	h.readEnvironment()
	h.enterFolderIfPrivileged()
	h.chooseProcessFile()
	h.chooseFile()
	h.makeFileWhole()
	h.mapCounters()
	h.report()
	h.leave()

	h.defineTextRoutines()
	h.defineFileRoutines()
	h.defineCheckEntry()
	h.defineOpenPath()
	h.defineInspect()
	h.defineAllocate()
	h.defineMapPart()
	h.defineBlame()
	return h.Bytes(), h.data
}

func newHook(r *Runtime, dataAddr uint64) *hook {
	h := &hook{Assembler: amd64.NewAssembler(r.code.Addr), Runtime: r, dataAddr: dataAddr}
	for _, label := range []*amd64.Label{
		&h.fail, &h.failCall, &h.appendText, &h.appendNumber, &h.skipPrefix, &h.open, &h.closeFile, &h.read, &h.write,
		&h.checkEntry, &h.openPath, &h.inspect, &h.allocate, &h.mapPart, &h.blame,
	} {
		*label = h.Label()
	}
	h.claim = h.constant(string(r.layout.Claim()))
	h.head = h.constant(string(r.layout.Head))
	h.data = append(h.data, make([]byte, groupSize)...) // the head is copied in whole groups of words
	return h
}

// constant returns the label of a zero-terminated copy of text.
func (h *hook) constant(text string) amd64.Label {
	label := h.Address(h.dataAddr + uint64(len(h.data)))
	h.data = append(append(h.data, text...), 0)
	return label
}

// savedRegisters is how many registers enter pushes: all but the stack pointer.
const savedRegisters = 15

func (h *hook) enter() {
	h.BranchMarker()
	for r := amd64.RAX; r <= amd64.R15; r++ {
		if r != amd64.RSP {
			h.Push(r)
		}
	}
	h.Point(workspace, h.Address(h.counters.Addr+uint64(h.countersSize())))
	h.put(passedCount, register(amd64.RDI))
	h.put(passedArguments, register(amd64.RSI))
	h.put(passedEnvironment, register(amd64.RDX))
	h.put(folder, number(currentFolder))
	h.Set(file, -1)
}

// leave goes on to what the routine displaced, with the registers as they were.
func (h *hook) leave() {
	for n := range amd64.R15 + 1 {
		if r := amd64.R15 - n; r != amd64.RSP {
			h.Pop(r)
		}
	}
	if start := h.img.Start(); start != 0 {
		h.Jump(h.Address(start))
	} else {
		h.Return()
	}
}
