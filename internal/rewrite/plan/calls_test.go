package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// caller is followed by a function "callee" in each test.
const caller = `
function caller
	call callee
	xor %ecx, %ecx
	ret
end caller
`

const often = 1_000_000

// expansion lifts some functions of a sample, each with its counts, and expands their calls.
type expansion struct {
	program *sample.Program
	graphs  []*lift.Graph
	counts  []*attach.Counts
}

func (x *expansion) add(t *testing.T, labels string, counts edges) *attach.Counts {
	t.Helper()
	f := lifted(t, x.program, labels)
	x.graphs, x.counts = append(x.graphs, f.graph), append(x.counts, f.counts(counts))
	return x.counts[len(x.counts)-1]
}

func (x *expansion) plans(t *testing.T) []plan.Plan {
	t.Helper()
	plans, err := plan.ExpandCalls(t.Context(), x.program.Program, x.graphs, x.counts, plan.CallOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return plans
}

// calledOften returns the plans of caller and callee, whose blocks have these labels and edges.
func calledOften(t *testing.T, callee, labels string, counts edges, flags ...string) (*sample.Program, []plan.Plan) {
	t.Helper()
	x := expansion{program: sample.Assemble(t, caller+callee, flags...)}
	x.add(t, "caller", edges{">caller": often})
	counts[">callee"] = often
	x.add(t, labels, counts)
	return x.program, x.plans(t)
}

// checkRoles compares a graph's blocks, of which those of code go by their functions' names.
func checkRoles(t *testing.T, program *sample.Program, p plan.Plan, want string) {
	t.Helper()
	names := map[plan.RoleKind]string{
		plan.OpensFrame: "open", plan.ClosesFrame: "close", plan.CallsRest: "rest", plan.CallsThunk: "thunk",
		plan.TestsTarget: "test", plan.Promoted: "direct",
	}
	var words []string
	for block, b := range p.Graph.Blocks {
		word, isRole := names[p.Role(int32(block)).Kind]
		if !isRole {
			word = program.Symbol(b.Addr)
		}
		words = append(words, word)
	}
	if got := strings.Join(words, " "); got != want {
		t.Errorf("the blocks are %q, want %q", got, want)
	}
}

const loads = `
function callee
	mov (%rdi), %eax
	ret
end callee`

func TestInlinedCalleeTakesItsCountsWithIt(t *testing.T) {
	program, plans := calledOften(t, loads, "callee", edges{})
	checkRoles(t, program, plans[0], "open callee close caller")
	inlined, own := plans[0].Counts.Blocks[1].Value, plans[1].Counts.Blocks[0].Value
	if inlined != often || own > often/100 {
		t.Errorf("the callee runs %d times inlined, and %d times in its own copy", inlined, own)
	}
	if given := plans[1].Own.Counts.Blocks[0].Value; given != often {
		t.Errorf("the given count has become %d", given)
	}
}

func TestRareCallIsNotInlined(t *testing.T) {
	x := expansion{program: sample.Assemble(t, caller+loads)}
	x.add(t, "caller", edges{">caller": 50})
	x.add(t, "callee", edges{">callee": often})
	checkRoles(t, x.program, x.plans(t)[0], "caller")
}

func TestFrameUsesOnlyRegistersThatNoPathReads(t *testing.T) {
	const rax, rcx = 0, 1
	_, plans := calledOften(t, loads, "callee", edges{})
	if opening, closing := plans[0].Role(0).Scratch, plans[0].Role(2).Scratch; opening != rax || closing != rcx {
		t.Errorf("the frame uses the registers %d and %d", opening, closing)
	}

	// Any register may hold a value of the caller's caller here. Only a fixed address can be pushed without one.
	const source = "function caller\ncall callee\nret\nend caller\nfunction callee\nincl (%rdi)\nret\nend callee"
	for flag, want := range map[string]string{"-pie": "caller", "-no-pie": "open callee close caller"} {
		x := expansion{program: sample.Assemble(t, source, flag)}
		x.add(t, "caller", edges{">caller": often})
		x.add(t, "callee", edges{">callee": often})
		p := x.plans(t)[0]
		checkRoles(t, x.program, p, want)
		if p.Expansion != nil && (p.Role(0).Scratch != isa.NoReg || p.Role(2).Scratch != isa.NoReg) {
			t.Errorf("with %s, the frame uses a register: %+v", flag, p.Expansion.Roles)
		}
	}
}

func TestExitSuitsWhatIsOnTheStack(t *testing.T) {
	const source = `
function callee
	mov %%edi, %%eax
	%s
	test %%edi, %%edi
	js slow
quick:
	.cfi_remember_state
	%s
	ret
slow:
	.cfi_restore_state
	imul %%eax, %%eax
	imul %%eax, %%eax
	imul %%eax, %%eax
	imul %%eax, %%eax
	imul %%eax, %%eax
	imul %%eax, %%eax
	%s
end callee`
	const push, pop = "push %rbx; .cfi_def_cfa_offset 16", "pop %rbx; .cfi_def_cfa_offset 8"
	for _, c := range []struct{ name, start, quick, slow, want string }{
		{"nothing", "", "", "ret", "open callee rest close caller"},
		{"a register", push, pop, pop + "; ret", "open callee thunk callee close caller"},
		{"no way back", push, pop, "ud2", "open callee callee close caller"},
		{"the red zone", "mov %edi, -4(%rsp)", "", "ret", "caller"},
	} {
		t.Run(c.name, func(t *testing.T) {
			callee := fmt.Sprintf(source, c.start, c.quick, c.slow)
			program, plans := calledOften(t, callee, "callee quick slow", edges{"callee>quick": often})
			checkRoles(t, program, plans[0], c.want)
		})
	}
}

func TestCalleeThatNeedsARealCallStays(t *testing.T) {
	for name, body := range map[string]string{
		"reads its return address": "mov (%rsp), %rax; inc %rax",
		"switches stacks":          "xor %eax, %eax; mov %rdi, %rsp",
		"enters the kernel":        "mov $39, %eax; syscall",
		"contradicts its table":    "xor %eax, %eax; push %rbx; pop %rbx",
	} {
		t.Run(name, func(t *testing.T) {
			program, plans := calledOften(t, "function callee\n"+body+"\nret\nend callee", "callee", edges{})
			checkRoles(t, program, plans[0], "caller")
		})
	}
}

func TestInlinedCodeMakesNoCallUnderAShadowStack(t *testing.T) {
	const callee = `
function callee
	xor %eax, %eax
	call other
	ret
end callee
function other
	ret
end other`
	program, plans := calledOften(t, callee, "callee", edges{})
	checkRoles(t, program, plans[0], "open callee close caller")
	program, plans = calledOften(t, callee, "callee", edges{}, "-Wl,-z,shstk")
	checkRoles(t, program, plans[0], "caller")
}

func TestOnlyAUsualTargetIsPromoted(t *testing.T) {
	program := sample.Assemble(t, `
function caller
	call *8(%rdi)
	xor %ecx, %ecx
	ret
end caller`+loads)
	for _, c := range []struct {
		calls, hits uint64
		want        string
	}{
		{often, often * 9 / 10, "test open callee close caller caller"},
		{often, often / 10, "caller"},
		{50, 50, "caller"},
	} {
		x := expansion{program: program}
		target := profile.Target{Site: program.Addr("caller"), Addr: program.Addr("callee"), Count: c.hits}
		x.add(t, "caller", edges{">caller": c.calls}).Targets = []profile.Target{target}
		x.add(t, "callee", edges{">callee": c.hits})
		checkRoles(t, program, x.plans(t)[0], c.want)
	}
}

func TestTailCallIsNotPromotedIfItMayReachACaseThatReadsTheFlags(t *testing.T) {
	const source = `
function caller
	cmp $1, %%edi
	ja tail
dispatch:
	mov %%edi, %%edi
	lea table(%%rip), %%rdx
	movslq (%%rdx,%%rdi,4), %%rax
	add %%rdx, %%rax
	jmp *%%rax
first:
	%s
	ret
second:
	ret
tail:
	jmp *%%rsi
end caller
	.section .rodata
	.balign 4
table:
	.long first - table, second - table
`
	for first, want := range map[string]int{"xor %eax, %eax": 1, "setc %al": 0} {
		x := expansion{program: sample.Assemble(t, fmt.Sprintf(source, first)+loads)}
		target := profile.Target{Site: x.program.Addr("tail"), Addr: x.program.Addr("callee"), Count: often}
		x.add(t, "caller tail", edges{">caller": often, "caller>tail": often}).Targets = []profile.Target{target}
		x.add(t, "callee", edges{">callee": often})
		if got := plan.CountChangedCalls(x.plans(t)).Promoted; got != want {
			t.Errorf("with a case that starts with %q, %d calls are promoted, want %d", first, got, want)
		}
	}
}
