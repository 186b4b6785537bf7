package backtrace

import (
	"cmp"
	"strings"

	"github.com/temper-opt/temper/internal/present/crashlog"
)

// A return address is looked up by the call before it, and the address of an interrupted instruction by itself. Most
// addresses show what they are, by whether a call ends there. But the instruction after a call may crash too, and then
// only the frames around it can tell.

// trampolineAlignment is that of glibc's trampoline, which has no dynamic symbol to know it by.
const trampolineAlignment = 16

// stack follows the frames of a log in their order, to see where a signal has interrupted them.
type stack struct {
	program  *Program
	previous *frame
	// announced is the pc that a line before the stack has given for a signal.
	announced uint64
	// awaitsTrampoline says that the stack is that of a signal handler, and has not left it yet.
	awaitsTrampoline bool
	// isInterrupted says that the previous frame is a trampoline.
	isInterrupted bool
}

// next takes the next frame, which may be in any file, and reports whether its instruction was about to run.
func (s *stack) next(f *frame) (isStopped bool) {
	if f.IsNumbered && s.previous != nil && f.Number != s.previous.Number+1 {
		s.previous, s.isInterrupted = nil, false
	}
	if f.Role == crashlog.Announced {
		*s = stack{program: s.program, announced: f.PC, awaitsTrampoline: true}
		return true
	}
	// A function that calls itself may crash at its own return address, which the frames after that one repeat.
	isAnnounced := s.isAnnounced(f) && (s.previous == nil || !s.isAnnounced(s.previous))
	isStopped = f.Role == crashlog.Stopped || isAnnounced || s.isInterrupted
	s.isInterrupted = s.isTrampoline(f)
	s.awaitsTrampoline = s.awaitsTrampoline && !s.isInterrupted && !isAnnounced
	s.previous = f
	return isStopped
}

// isAnnounced allows for Go's frames, which mostly have an offset and no pc.
func (s *stack) isAnnounced(f *frame) bool {
	if f.PC == 0 && f.From == crashlog.FromGoFunction && f.isPlaced {
		return s.awaitsTrampoline && (s.announced-f.addr)%pageSize == 0
	}
	return s.announced != 0 && f.PC == s.announced
}

func (s *stack) isTrampoline(f *frame) bool {
	switch {
	case f.Role == crashlog.Trampoline || strings.Contains(f.Text, "__restore_rt"):
		return true
	case strings.Contains(f.Text, "__kernel_rt_sigreturn"):
		return true
	case f.Symbol == "runtime.sigpanic" || f.Symbol == "runtime.asyncPreempt": // Go fakes a call to these
		return true
	case f.isInProgram():
		return !s.program.followsCall(f.addr) && s.program.isTrampoline(f.addr)
	case f.Role != crashlog.Unsure || f.From == crashlog.FromSymbol:
		return false
	case s.program.returnsToVDSO && f.Module != "": // which calls no other file
		return strings.Contains(f.Module, "vdso") && s.previous != nil && s.previous.isInProgram()
	case cmp.Or(f.Offset, f.PC)%trampolineAlignment != 0:
		return false
	}
	// One return address in 16 is as well aligned. Those in the C library mostly follow others of that library, as in
	// abort and qsort, whereas the trampoline follows the handler.
	if f.Module != "" {
		return isCLibrary(f.Module) && (s.previous == nil || s.previous.Module != f.Module)
	}
	return s.awaitsTrampoline || s.previous != nil && s.previous.isInProgram() && strings.Contains(f.Text, "<unknown>")
}

// returnAddress returns the one that a frame stands for, if its instruction was not about to run.
func (p *Program) returnAddress(f *frame) (addr uint64, ok bool) {
	// Go's traceback shows by its line which of the two it means, unless both have that line.
	if f.From == crashlog.FromGoFunction {
		if isReturn := p.hasGoLine(f.addr-1, f.SourceLine); isReturn != p.hasGoLine(f.addr, f.SourceLine) {
			return f.addr, isReturn
		}
	}
	if next := p.nextBoundary(f.addr); f.MayBeInCall && p.followsCall(next) {
		return next, true
	}
	// A log of the original may have a call that the jump at an old entry has since replaced.
	isReplaced := p.isOld(f.addr) && p.isInJumpToCopy(f.addr-1)
	return f.addr, f.Role == crashlog.Caller || p.followsCall(f.addr) || isReplaced
}
