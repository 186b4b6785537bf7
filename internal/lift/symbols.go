package lift

import (
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// readSymbols names the parts, and records that a symbol is a way into code.
func (p *Program) readSymbols() {
	p.names = make([]string, len(p.parts))
	for i := range p.parts {
		if f := p.parts[i].goFunc; f != nil {
			p.names[i] = p.Go.Name(f)
		}
	}
	unframed := map[uint64]bool{}
	for i := range p.Image.DynSymbols {
		if s := &p.Image.DynSymbols[i]; p.isInCode(s) {
			p.noteExport(s)
			p.noteSymbol(s, unframed)
		}
	}
	for i := range p.Image.Symbols {
		if s := &p.Image.Symbols[i]; p.isInCode(s) {
			p.noteSymbol(s, unframed)
		}
	}
	p.WithoutFDE = len(unframed)
}

func (p *Program) isInCode(s *elfimage.Symbol) bool {
	return s.Defined() && p.codeSection(s.Value) != nil
}

// noteExport records that other modules may call a symbol, or take its address.
func (p *Program) noteExport(s *elfimage.Symbol) {
	p.called.add(s.Value)
	p.addPointer(s.Value)
	if !s.IsFunction() && p.PartStart(s.Value) != s.Value {
		p.skipAt(s.Value, LookedUpByPC) // a label for other modules
	}
}

// noteSymbol names and judges the part that a function's symbol starts. It adds one that is in no part to unframed.
func (p *Program) noteSymbol(s *elfimage.Symbol, unframed map[uint64]bool) {
	p.targets.add(s.Value)
	if !s.IsFunction() || p.Go != nil && isGoMarker(s.Name) {
		return
	}
	index := p.findPart(s.Value)
	if index < 0 {
		unframed[s.Value] = true
		return
	}
	pt := &p.parts[index]
	if pt.start != s.Value || pt.goFunc != nil {
		return
	}
	if s.Name == "_dl_debug_state" || s.Name == "__jit_debug_register_code" {
		pt.skipFor(DebuggerHook)
	}
	if startsRustBacktrace(s.Name) || startsDBacktrace(s.Name) || endsSanitizerStack(s.Name) {
		pt.skipFor(LookedUpByPC)
	}
	if old := p.names[index]; old == "" || underscores(s.Name) < underscores(old) {
		p.names[index] = s.Name
	}
}

// startsRustBacktrace recognises the functions that trim a backtrace up to the frame whose FDE starts at their
// own address.
func startsRustBacktrace(name string) bool {
	_, method, found := strings.Cut(name, "9backtrace")
	if !found {
		return false
	}
	return strings.Contains(method, "9Backtrace7capture") || strings.Contains(method, "9Backtrace13force_capture")
}

// startsDBacktrace recognises the function at which D's runtime trims a backtrace, by the name that dladdr gives a pc.
func startsDBacktrace(name string) bool {
	return name == "_d_throw_exception" || name == "_d_throwdwarf"
}

// endsSanitizerStack recognises the function that ThreadSanitizer leaves out of a thread's stack, by its exact name.
func endsSanitizerStack(name string) bool { return name == "__tsan_thread_start_func" }

// underscores counts the leading ones, which mark a library's inner aliases.
func underscores(name string) (n int) {
	for n < len(name) && name[n] == '_' {
		n++
	}
	return n
}
