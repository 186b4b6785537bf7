package lift_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// The registers that the samples need restored, by their numbers.
const (
	rax isa.Reg = 0
	rcx isa.Reg = 1
	rdi isa.Reg = 7
)

// The entries of a table with two cases. An @ stands for the function's name.
const (
	offsets   = ".long @_0-@_table, @_1-@_table, 0x7fffffff"
	addresses = ".quad @_0, @_1, 0"
)

// offsetJump is a compiler's dispatch on rdi through the table of offsets at rdx.
const offsetJump = "movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax"

// clearAll replaces the registers that dispatches use, and the flags.
const clearAll = "xor %eax, %eax; xor %ecx, %ecx; xor %edi, %edi; ret"

// switching returns the source of a function with a table. Its second case starts with the given instructions.
func switching(name, entries, dispatch, second string) string {
	body := dispatch + "\n@_0: " + clearAll + "\n@_1: " + second + "\n" + clearAll
	return strings.ReplaceAll(function(name, body)+inSection(relro, "@_table: "+entries), "@", name)
}

// restoreIn returns what a case expects to be restored in its sample.
type restoreIn func(*sample.Program) lift.Restore

// dispatchCase is a function from switching, and what its one dispatch should be.
type dispatchCase struct {
	name, entries, dispatch string
	second                  string // the start of the second case

	load                         isa.Op // Other if the dispatch must not be matched
	guarded, narrowed, untracked bool
	origin                       string    // a label, if the private table holds offsets
	restores                     restoreIn // on the way to the second case
}

func checkDispatches(t *testing.T, cases []dispatchCase, flags ...string) {
	var source strings.Builder
	source.WriteString(function(personality, "ret"))
	for _, c := range cases {
		source.WriteString(switching(c.name, c.entries, c.dispatch, c.second))
	}
	p := sample.Assemble(t, source.String(), flags...)
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.check(t, p) })
	}
}

func (c dispatchCase) check(t *testing.T, p *sample.Program) {
	g := p.Graph(c.name, lift.ForLayout)
	hasEdge := func(kind lift.EdgeKind) bool {
		return slices.ContainsFunc(g.Edges, func(e lift.Edge) bool { return e.Kind == kind })
	}
	expect(t, "unresolved", hasEdge(lift.Unresolved), c.load == isa.Other)
	if c.load == isa.Other {
		expect(t, "dispatches", len(g.Dispatches), 0)
		return
	}
	if len(g.Dispatches) != 1 || len(g.Tables) != 1 || len(g.Tables[0].Entries) != 2 {
		t.Fatalf("got the dispatches %+v and the tables %+v, want one with two entries", g.Dispatches, g.Tables)
	}
	d, table := g.Dispatches[0], g.Tables[0]
	expect(t, "load", d.Load.Op, c.load)
	expect(t, "guarded", d.Guarded, c.guarded)
	expect(t, "edge for an index out of range", hasEdge(lift.OutOfRange), c.guarded)
	expect(t, "narrowed", d.Narrowed, c.narrowed)
	expect(t, "untracked", d.Untracked, c.untracked)
	expect(t, "table", table.Addr, p.Addr(c.name+"_table"))
	var origin uint64
	if c.origin != "" {
		origin = p.Addr(c.name + c.origin)
	}
	expect(t, "origin", table.Origin, origin)
	expect(t, "first case", g.Edges[table.Entries[0]].To, p.Block(g, c.name+"_0"))
	expect(t, "second case", g.Edges[table.Entries[1]].To, p.Block(g, c.name+"_1"))
	expect(t, "restores of the first case", len(g.Restores(table.Entries[0])), 0)
	var want []lift.Restore
	if c.restores != nil {
		want = append(want, c.restores(p))
	}
	if got := g.Restores(table.Entries[1]); !slices.Equal(got, want) {
		t.Errorf("the second case restores %+v, want %+v", got, want)
	}
}

func TestTablesOfOffsets(t *testing.T) {
	const base = "lea @_table(%rip), %rdx; "
	matched := func(name, dispatch string, guarded bool) dispatchCase {
		return dispatchCase{
			name: name, entries: offsets, dispatch: dispatch,
			load: isa.LoadSigned32, guarded: guarded, origin: "_table",
		}
	}
	unmatched := func(name, dispatch string) dispatchCase {
		return dispatchCase{name: name, entries: offsets, dispatch: dispatch}
	}
	readsTarget := matched("reads_target", base+offsetJump, true)
	readsTarget.second = "mov %rax, (%rsi)"
	readsTarget.restores = func(p *sample.Program) lift.Restore {
		return lift.Restore{Reg: rax, IsAddress: true, Value: int64(p.Addr("reads_target_1"))}
	}
	readsEntry := matched("reads_entry", base+"movslq (%rdx,%rdi,4), %rcx; lea (%rdx,%rcx), %rax; jmp *%rax", true)
	readsEntry.second = "mov %rcx, (%rsi)"
	readsEntry.restores = func(p *sample.Program) lift.Restore {
		return lift.Restore{Reg: rcx, Value: int64(p.Addr("reads_entry_1") - p.Addr("reads_entry_table"))}
	}
	checkDispatches(t, []dispatchCase{
		matched("plain", base+offsetJump, true),
		matched("masked", base+"and $1, %edi; "+offsetJump, false),
		matched("masked_too_little", base+"and $3, %edi; "+offsetJump, true),
		matched("changed_after_mask", base+"and $1, %edi; inc %edi; "+offsetJump, true),
		matched("moved_base", "lea @_table(%rip), %rbx; mov %rbx, %rdx; "+offsetJump, true),
		matched("hoisted_base", base+"1: dec %esi; jne 1b; "+offsetJump, true),
		matched("scheduled", base+"movslq (%rdx,%rdi,4), %rax; inc %esi; add %rdx, %rax; inc %esi; jmp *%rax", true),
		readsTarget,
		readsEntry,
		unmatched("base_on_one_path", base+"test %esi, %esi; je 1f; mov %rsi, %rdx; 1: "+offsetJump),
		unmatched("base_lost_in_call", base+"call *%rsi; "+offsetJump),
		unmatched("entry_escapes", base+"movslq (%rdx,%rdi,4), %rax; mov %rax, (%rsi); add %rdx, %rax; jmp *%rax"),
		unmatched("other_register", base+"movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rcx"),
	})
}

func TestChecksThatLimitAnIndex(t *testing.T) {
	var cases []dispatchCase
	add := func(guarded bool, checks map[string]string) {
		for name, check := range checks {
			cases = append(cases, dispatchCase{
				name: name, entries: offsets, dispatch: check + "; lea @_table(%rip), %rdx; " + offsetJump,
				load: isa.LoadSigned32, guarded: guarded, origin: "_table",
			})
		}
	}
	add(false, map[string]string{
		"above":          "cmp $1, %rdi; ja @_0",
		"not_below":      "cmp $2, %rdi; nop; jae @_0",
		"taken":          "cmp $1, %rdi; jbe 1f; ret; 1:",
		"extended_after": "cmp $1, %si; ja @_0; movzwl %si, %edi",
		"cleared_before": "lea 3(%rsi), %edi; cmp $1, %edi; ja @_0",
		"loaded_byte":    "movzbl (%rsi), %edi; cmp $1, %dil; ja @_0",
		"both_ways":      "cmp $0, %rdi; jbe 1f; and $1, %edi; 1:",
		"loop_between":   "cmp $1, %rdi; ja @_0; 1: dec %esi; jne 1b",
	})
	add(true, map[string]string{
		"too_loose":      "cmp $2, %rdi; ja @_0",
		"negative":       "cmp $-1, %rdi; ja @_0",
		"signed":         "cmp $1, %rdi; jg @_0",
		"wrong_way":      "cmp $1, %rdi; jbe @_0",
		"either_way":     "cmp $1, %rdi; ja 1f; 1:",
		"other_index":    "cmp $1, %rsi; ja @_0",
		"other_flags":    "cmp $1, %rdi; test %esi, %esi; ja @_0",
		"upper_half":     "cmp $1, %edi; ja @_0",
		"second_byte":    "movzwl (%rsi), %edi; cmp $1, %dil; ja @_0",
		"high_byte":      "cmp $1, %al; ja @_0; movzbl %ah, %edi",
		"in_memory":      "cmpb $1, (%rsi); ja @_0; movzbl (%rsi), %edi",
		"changed":        "cmp $1, %rdi; ja @_0; inc %edi",
		"partly_changed": "cmp $1, %rdi; ja @_0; mov %si, %di",
		"bypassed":       "test %esi, %esi; je 1f; cmp $1, %rdi; ja @_0; 1:",
		"branch_entered": "test %esi, %esi; je 1f; cmp $1, %rdi; 1: ja @_0",
		"call_between":   "cmp $1, %rbx; ja @_0; call *%rsi; mov %rbx, %rdi",
	})
	cases = append(cases, dispatchCase{
		name: "entered_by_case", entries: offsets, second: "mov %rsi, %rdi; jmp 1b",
		dispatch: "cmp $1, %rdi; ja @_0; 1: lea @_table(%rip), %rdx; " + offsetJump,
		load:     isa.LoadSigned32, guarded: true, origin: "_table",
	})
	checkDispatches(t, cases)
}

func TestRelocatedTablesOfAddresses(t *testing.T) {
	const base = "lea @_table(%rip), %rdx; "
	checkDispatches(t, []dispatchCase{
		{
			name: "loaded", entries: addresses, dispatch: base + "mov (%rdx,%rdi,8), %rax; jmp *%rax",
			load: isa.Load64, guarded: true, narrowed: true, origin: "_table",
		},
		{
			name: "reads_index", entries: addresses, dispatch: base + "jmp *(%rdx,%rdi,8)", second: "mov %rdi, (%rsi)",
			load: isa.JumpMem, guarded: true, narrowed: true, origin: "_table",
			restores: func(*sample.Program) lift.Restore { return lift.Restore{Reg: rdi, Value: 1} },
		},
	})
}

func TestFixedTablesOfAddresses(t *testing.T) {
	const jump = "jmp *@_table(,%rdi,8)"
	checkDispatches(t, []dispatchCase{
		{name: "direct", entries: addresses, dispatch: jump, load: isa.JumpMem, guarded: true},
		{
			name: "untracked", entries: addresses, dispatch: "notrack " + jump,
			load: isa.JumpMem, guarded: true, untracked: true,
		},
		{
			name: "based", entries: addresses, dispatch: "mov $@_table, %edx; mov (%rdx,%rdi,8), %rax; jmp *%rax",
			load: isa.Load64, guarded: true,
		},
		// A guard would change the flags, so it is allowed only where they are dead.
		{name: "reads_flags", entries: addresses, dispatch: "cmp %esi, %edx; " + jump, second: "setl (%rsi)"},
		{
			name: "reads_flags_checked", entries: addresses, dispatch: "cmp $1, %rdi; ja @_0; " + jump,
			second: "sete (%rsi)", load: isa.JumpMem,
		},
		{
			name: "reads_flags_masked", entries: addresses, dispatch: "and $1, %edi; " + jump, second: "sete (%rsi)",
			load: isa.JumpMem,
		},
	}, "-no-pie")
}

func TestImpossibleCaseKeepsNoFlagsAlive(t *testing.T) {
	p := sample.Assemble(t, function("f", "jmp *table(,%rdi,8); first: "+clearAll+"; past:")+
		"nop\n"+function("next", clearAll)+inSection(relro, "table: .quad first, past, first, 0"), "-no-pie")
	expect(t, "dispatches", len(p.Graph("f", lift.ForLayout).Dispatches), 1)
}

func TestTableThatSpoilsItsOwnProof(t *testing.T) {
	// The second case comes back to the dispatch with another base, which shows only once the table is followed.
	dispatch := "lea @_table(%rip), %rdx; 1: " + offsetJump
	checkDispatches(t, []dispatchCase{
		{name: "spoiled", entries: offsets, dispatch: dispatch, second: "mov %rsi, %rdx; jmp 1b"},
		{
			name: "kept", entries: offsets, dispatch: dispatch, second: "xor %eax, %eax; jmp 1b",
			load: isa.LoadSigned32, guarded: true, origin: "_table",
		},
	})
}

func TestDispatchInLandingPad(t *testing.T) {
	// The base is set in the block before the one that may throw, and the pad finds it in a register.
	inPad := func(register, throwing string) string {
		return handling("@") + "lea @_table(%rip), " + register + "; jmp @_call\n" +
			"@_call: " + throwing + "; @_end: jmp 1f; 1: ret\n" +
			"@_pad: mov " + register + ", %rdx; " + offsetJump
	}
	checkDispatches(t, []dispatchCase{
		{
			name: "saved", entries: offsets, dispatch: inPad("%rbx", "incl (%rsi)"),
			load: isa.LoadSigned32, guarded: true, origin: "_table",
		},
		{name: "not_saved", entries: offsets, dispatch: inPad("%r8", "incl (%rsi)")},
		{
			name: "lost_meanwhile", entries: offsets,
			dispatch: inPad("%rbx", "mov %rsi, %rbx; incl (%rsi); lea @_table(%rip), %rbx"),
		},
	})
}

func TestTableBehindTable(t *testing.T) {
	// The inner table's address reaches its dispatch only by way of the outer table.
	p := sample.Assemble(t, `
function f
	lea outer(%rip), %rdx
	lea inner(%rip), %rbx
	`+offsetJump+`
first:	mov %rbx, %rdx
	`+offsetJump+`
second:	`+clearAll+`
third:	`+clearAll+`
end f
	.section .rodata
outer:	.long first-outer, second-outer, second-outer
inner:	.long third-inner
`)
	g := expectEdges(t, p, "f", "enter f",
		"f table outer", "f range out", "first table inner", "first range out",
		"outer case first", "outer case second", "inner case third")
	if entries := g.Tables[0].Entries; len(entries) != 3 || entries[1] != entries[2] {
		t.Errorf("the outer table has the edges %v, want three of which the last two are one", entries)
	}
}
