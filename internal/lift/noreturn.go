package lift

import (
	"iter"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// A wrong guess here costs only speed: in a copy, a call that should never return is followed by a jump to the
// original's next instruction. Cutting those ways out keeps them from spoiling the proofs about jump tables.

// findReturns finds the functions that have no way back to their caller.
func (p *Program) findReturns() {
	var undecided []*Function
	for i := range p.Functions {
		f := &p.Functions[i]
		for _, index := range f.parts {
			f.returns = f.returns || p.parts[index].mayReturn
		}
		if f.Go != nil && goNeverReturns(p.Name(f)) {
			f.returns = false
		} else if !f.returns {
			undecided = append(undecided, f)
		}
	}
	// The others return if anything that they jump to does.
	var returning []*Function
	jumpers := map[*Function][]*Function{}
	for _, f := range undecided {
		for target := range p.jumpTargets(f) {
			if p.Returns(target) {
				returning = append(returning, f)
				break
			}
			if !p.inLinkageTable(target) {
				to := p.FunctionAt(target)
				jumpers[to] = append(jumpers[to], f)
			}
		}
	}
	for ; len(returning) > 0; returning = returning[1:] {
		if f := returning[0]; !f.returns {
			f.returns = true
			returning = append(returning, jumpers[f]...)
		}
	}
}

// jumpTargets yields where control leaves each part of a function for, other than by a call.
func (p *Program) jumpTargets(f *Function) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, index := range f.parts {
			for _, t := range p.parts[index].transfers {
				if t.flow != isa.Call && !yield(uint64(t.target)) {
					return
				}
			}
		}
	}
}

// Returns reports whether a call to addr may come back.
func (p *Program) Returns(addr uint64) bool {
	if p.inLinkageTable(addr) {
		return !neverReturns(p.ImportAt(addr))
	}
	f := p.FunctionAt(addr)
	return f == nil || f.returns
}

// callsImportWithNoReturn reports whether a call goes through the GOT slot of such a function, as with -fno-plt.
func (p *Program) callsImportWithNoReturn(call *decode.Inst, addr uint64) bool {
	return call.PCRelative() && neverReturns(p.Image.ImportIn(call.Target(addr)))
}

// returnsMemo is Returns for one goroutine that asks about every call.
type returnsMemo struct {
	program *Program
	answers memo[bool]
}

func (m *returnsMemo) of(callee uint64) bool {
	returns, known := m.answers.find(callee)
	if !known {
		*returns = m.program.Returns(callee)
	}
	return *returns
}

// neverReturns reports whether a function of the C, C++ or Rust runtime is known not to return.
func neverReturns(name string) bool {
	switch name {
	case "abort", "exit", "_exit", "_Exit", "quick_exit", "err", "errx", "verr", "verrx", "pthread_exit",
		"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk",
		"__assert_fail", "__assert_perror_fail", "__stack_chk_fail", "__chk_fail", "__fortify_fail",
		"_Unwind_Resume", "__cxa_throw", "__cxa_rethrow", "__cxa_bad_cast", "__cxa_bad_typeid",
		"__cxa_call_unexpected", "__cxa_throw_bad_array_new_length", "_ZSt9terminatev":
		return true
	}
	throws := strings.HasPrefix(name, "_ZSt") && strings.Contains(name, "__throw_") // as std::__throw_length_error
	return throws || isRustPanic(name)
}

// isRustPanic reports whether a name, in either of Rust's manglings, is one of the usual ways into a panic.
func isRustPanic(name string) bool {
	path, isRust := strings.CutPrefix(name, "_ZN")
	if inCrate, isNewer := strings.CutPrefix(name, "_RNvNtCs"); isNewer {
		_, path, isRust = strings.Cut(inCrate, "_") // the crate's hash comes first
	}
	prefixes := []string{
		"4core9panicking", "4core6option13unwrap_failed", "4core6option13expect_failed", "4core6result13unwrap_failed",
	}
	return isRust && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}
