package verify

import (
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// edits holds pairs of a text in testdata/calls.s and what replaces it everywhere.
// So one that names a copied instruction changes the original too.
type edits []string

// assembleCalls returns a checker for the hand-written copies, which stand in one file with their original.
func assembleCalls(t *testing.T, changes edits) *checker {
	t.Helper()
	return linkCalls(t, "-pie", changes)
}

func linkCalls(t *testing.T, mode string, changes edits) *checker {
	t.Helper()
	return linkEdited(t, testenv.X86, "testdata/calls.s", mode, changes)
}

func linkEdited(t *testing.T, machine testenv.Machine, file, mode string, changes edits) *checker {
	t.Helper()
	source, err := os.ReadFile(file)
	mustSucceed(t, err)
	text := string(source)
	for pair := range slices.Chunk(changes, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("the sample has no %q", pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	for name, kind := range map[string]origin.Kind{
		"Gap": origin.Gap, "Copied": origin.Copied, "Recoded": origin.Recoded, "Inserted": origin.Inserted,
		"OpensFrame": origin.OpensFrame, "ClosesFrame": origin.ClosesFrame, "CallsRest": origin.CallsRest,
		"CallsThunk": origin.CallsThunk, "TestsTarget": origin.TestsTarget, "Promoted": origin.Promoted,
		"Veneer": origin.Veneer,
	} {
		text += fmt.Sprintf(".set %s, %d\n", name, kind)
	}
	path := filepath.Join(t.TempDir(), "calls")
	mustSucceed(t, os.WriteFile(path+".s", []byte(text), 0o600))
	testenv.Output(t, machine.Tool(t, "gcc"), "-nostdlib", mode, path+".s", "-o", path)
	img, err := elfimage.Open(path)
	mustSucceed(t, err)
	t.Cleanup(img.Close)
	return checkerOfOneFile(t, img)
}

func mustSucceed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readRecords[T origin.Span | origin.Context](t *testing.T, img *elfimage.Image, section string) []T {
	t.Helper()
	data := img.Content(img.Section(section))
	records := make([]T, len(data)/binary.Size(new(T)))
	_, err := binary.Decode(data, binary.LittleEndian, records)
	mustSucceed(t, err)
	return records
}

func checkerOfOneFile(t *testing.T, img *elfimage.Image) *checker {
	t.Helper()
	rules, err := rulesFor(img.Arch)
	mustSucceed(t, err)
	c := checkerOf(parallel.NewBudget(0), rules, img, img, &origin.Map{
		Machine:  img.Arch.Machine,
		Spans:    readRecords[origin.Span](t, img, ".debug_spans"),
		Contexts: readRecords[origin.Context](t, img, ".debug_contexts"),
	})
	c.oldEnd = img.Section(".copies").Addr
	c.newFrames, err = unwind.Read(img)
	mustSucceed(t, err)
	c.oldFrames, _ = unwind.Read(img)
	c.oldFrames.FDEs = slices.DeleteFunc(c.oldFrames.FDEs, func(f unwind.FDE) bool { return f.Start >= c.oldEnd })
	c.personalities = sync.OnceValue(c.oldFrames.Personalities)
	return c
}

// checkCode takes the steps that look at the new code.
func (c *checker) checkCode(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		c.indexContexts, c.checkCoverage, c.findInstructions, c.surveyOriginal, c.findFlagPassing,
		c.checkCopies, c.checkInlinedFrames, c.checkPromotions, c.checkDispatches,
		c.checkPersonalities, c.checkObservedAddresses,
	} {
		if err := cmp.Or(step(ctx), c.faults.verdict()); err != nil {
			return err
		}
	}
	return nil
}

func TestEveryFormOfInlinedAndPromotedCallIsProved(t *testing.T) {
	t.Parallel()
	c := assembleCalls(t, nil)
	mustSucceed(t, c.checkCode(t.Context()))
	if r := c.report; r.Inlined != 3 || r.Promoted != 2 || r.Dispatches != 1 {
		t.Errorf("got %+v, want 3 inlined calls, 2 promoted ones and a dispatch", r)
	}
}

func TestNumbersStandForAddressesOnlyInFixedAddressProgram(t *testing.T) {
	t.Parallel()
	fixed := edits{openOuter, "push $new_after_outer", tailTest, "cmp $leaf, %rsi"}
	mustSucceed(t, linkCalls(t, "-no-pie", fixed).checkCode(t.Context()))
	for name, c := range map[string]*checker{
		"a movable program": assembleCalls(t, edits{tailTest, "cmp $0x1000, %rsi"}),
		"another register":  linkCalls(t, "-no-pie", edits{tailTest, "cmp $leaf, %rdi"}),
	} {
		if v, ok := errors.AsType[*Violation](c.checkCode(t.Context())); !ok || v.Kind != BadPromotion {
			t.Errorf("%s gives %v, want a wrong promoted call", name, v)
		}
	}
}

func TestScratchOfPromotedEmptyFunctionIsFollowedPastItsReturn(t *testing.T) {
	t.Parallel()
	withScratch := func(reg string) error {
		const body = "span Copied, leaf, 3\n\tmov $7, %edx\n\txchg %eax, %edi\n\txor %eax, %eax"
		return assembleCalls(t, edits{
			body, "", "leaf(%rip), %r11; cmp %r11, 8", "empty(%rip), %r11; cmp %r11, 8",
			"tail:\t", "empty: .cfi_startproc; ret; .cfi_endproc; tail:", "%r11; push %r11", reg + "; push " + reg,
		}).checkCode(t.Context())
	}
	mustSucceed(t, withScratch("%r9"))
	if v, ok := errors.AsType[*Violation](withScratch("%rax")); !ok || !strings.Contains(v.Detail, readLater) {
		t.Errorf("a register that the caller reads gives %v", v)
	}
}

func TestRestMayBeCalledThroughItsStubsSlot(t *testing.T) {
	t.Parallel()
	through := func(slot string) error {
		stub := edits{"mov %ecx, %eax", "endbr64; jmp *slot(%rip); .data; slot: .quad 0, 0; .text"}
		return assembleCalls(t, append(stub, "call shallow", "call *"+slot+"(%rip)")).checkCode(t.Context())
	}
	mustSucceed(t, through("slot"))
	if v, ok := errors.AsType[*Violation](through("slot+8")); !ok || !strings.Contains(v.Detail, "another slot") {
		t.Errorf("another slot gives %v", v)
	}
}

// wrongCalls has a way to break each rule, and the words of the complaint.
type wrongCalls map[string]struct {
	edits
	want string
}

func (cases wrongCalls) run(t *testing.T) {
	t.Helper()
	cases.runOn(t, assembleCalls)
}

func (cases wrongCalls) runOn(t *testing.T, assemble func(*testing.T, edits) *checker) {
	t.Helper()
	testenv.SkipIfShort(t)
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			err := assemble(t, c.edits).checkCode(t.Context())
			if v, ok := errors.AsType[*Violation](err); !ok || !strings.Contains(v.Detail, c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

const (
	openOuter    = "lea new_after_outer(%rip), %rdx; push %rdx"
	beforeRest   = ".byte 0x48, 0x8d, 0x64, 0x24; .cfi_def_cfa_offset 16; .byte 8 # before the rest"
	firstTest    = "lea outer(%rip), %r11; cmp %r11, 8(%rdi)"
	tailTest     = "lea leaf(%rip), %r11; cmp %r11, %rsi"
	leafWork     = "xchg %eax, %edi"
	outerWork    = "lea 0x10(%rsp), %r8"
	readLater    = "a register that may be read later"
	otherFrame   = "another frame's inlined code"
	noStart      = "no start of an inlined or promoted call"
	unprovedBase = "its table's address or length is not proved"
)

func TestWrongWayIntoOrOutOfFrameIsRejected(t *testing.T) {
	wrongCalls{
		"another return address": {edits{"new_after_outer(%rip)", "new_after_rest(%rip)"}, "frame is not closed"},
		"another call's":         {edits{"new_after_outer(%rip)", "new_after_leaf(%rip)"}, "frame is not closed"},
		"a return to the rest":   {edits{"new_after_outer(%rip)", "new_shallow+5(%rip)"}, "end of another inlined"},
		"another register":       {edits{"%rdx; push %rdx", "%rdx; push %rcx"}, noStart},
		"a fixed address":        {edits{openOuter, "push $0x1000"}, noStart},
		"another callee":         {edits{"call leaf", "call tail"}, "copy of another instruction"},
		"another context":        {edits{"leaf, 2", "leaf, 3"}, otherFrame},
		"no context":             {edits{"context call_leaf, 1", "context call_leaf, 0"}, "has no context"},
		"a call of inlined code": {edits{"call outer # promoted", "call new_outer"}, otherFrame},
		"a table into it":        {edits{".long new_case - table,", ".long new_leaf - table,"}, otherFrame},
		"a pad that closes":      {edits{"after_rest, new_pad", "after_rest, new_close_outer"}, "end of another"},
		"another frame closed":   {edits{"jmp new_close_outer", "jmp new_close_leaf"}, "end of another inlined"},
		"closing too early":      {edits{"js new_shallow", "js new_close_outer"}, "original does not return"},
		"closing two slots":      {edits{"last byte\n\t.byte 8", "\n\t.byte 16"}, "does not take the return address"},
		"a return that pops":     {edits{"leaf_ret:\n\tret", "leaf_ret:\n\tret $8"}, "original does not return"},
		"another rest":           {edits{"call shallow", "call deep"}, "another part of the callee"},
		"another thunk": {
			edits{"Inserted, deep", "Inserted, stop", "jmp deep", "jmp stop"}, "thunk of another",
		},
		"a thunk's jump":        {edits{"jmp deep", "jmp stop"}, "wrong place in the original"},
		"a call past the thunk": {edits{"0xe8, new_thunk -", "0xe8, new_thunk + 4 -"}, "does not call its thunk"},
		"a thunk that loads":    {edits{"popq 8(%rsp)", "popq 8(%rbp)"}, "no thunk of its call"},
		"a plain way to return": {edits{"js new_shallow", "js shallow"}, "would return with no call"},
		"a return": {
			edits{"Inserted, outer_ret, 1\n\tjmp new_close_outer", "Copied, outer_ret, 1\n\tret"}, "returns",
		},
		"a system call":    {edits{leafWork, "syscall"}, "calls the kernel"},
		"an indirect jump": {edits{leafWork, "jmp *%rax"}, "jumps indirectly"},
		"a veneer":         {edits{"Recoded, pad", "Veneer, pad"}, "veneer"},
	}.run(t)
}

func TestWrongUseOfInlinedStackIsRejected(t *testing.T) {
	const shadowStack = `.section .note.gnu.property, "a"; .balign 8; .long 4, 16, 5; .asciz "GNU"
		.long 0xc0000002, 4, 2, 0; .section .rodata`
	wrongCalls{
		"a push before the return": {edits{leafWork, "push %rax"}, "not at the return address's slot"},
		"a pop of the slot":        {edits{leafWork, "pop %rax"}, "cannot be followed"},
		"an aligned stack":         {edits{outerWork, "and $-32, %rsp"}, "cannot be followed"},
		"a lost frame pointer":     {edits{outerWork, "mov %rax, %rbp"}, "cannot be followed"},
		"a push before the rest":   {edits{"test %esi, %esi", "push %rsi"}, "not at the return address's slot"},
		"the slot by %rsp":         {edits{leafWork, "mov %rax, (%rsp)"}, "names the return address's slot"},
		"the slot by %rbp":         {edits{"16(%rbp)", "12(%rbp)"}, "names the return address's slot"},
		"a thunk beside the slot":  {edits{"popq 8(%rsp)", "popq 16(%rsp)"}, "does not write to the return address"},
		"the red zone and a thunk": {edits{outerWork, "mov %rax, -8(%rbp)"}, "data below the stack pointer"},
		"the red zone and a rest":  {edits{"mov $5, %edx", "lea -128(%rsp), %rdx"}, "data below the stack pointer"},
		"a shadow stack and a jump": {
			edits{".section .rodata", shadowStack}, "jumps here, and the file is marked for shadow stacks",
		},
		"a shadow stack and a call": {edits{".section .rodata", shadowStack, outerWork, "call tail"}, "makes a call"},
	}.run(t)
}

func TestScratchRegisterInUseIsRejected(t *testing.T) {
	const leafWithSwitch = `.cfi_startproc
		lea 1f(%rip), %rax; jmp *%rax
		1: mov %r11, %rax; ret
		.cfi_endproc; tail:`
	wrongCalls{
		"an argument":          {edits{"mov $7, %edx", "add $7, %edx"}, readLater},
		"kept across the call": {edits{openOuter, strings.ReplaceAll(openOuter, "rdx", "r11")}, readLater},
		"saved by callees":     {edits{"0x5a # pop %r10", "0x5c", "%r10d", "%r12d"}, readLater},
		"read after the call":  {edits{"mov $0, %r10d", "add $0, %r10d"}, readLater},
		"read by the rest": {
			edits{beforeRest, ".byte 0x48; .cfi_def_cfa_offset 16; .byte 0x59"}, readLater,
		},
		"read past a jump within a function": {edits{
			"tail:\t", "switch:" + leafWithSwitch, "0x5a # pop %r10", "0x5b", "mov $0, %r10d", "call switch",
		}, readLater},
	}.run(t)
}

func TestWrongTableOfInlinedCodeIsRejected(t *testing.T) {
	const otherRow, stopsExceptions = "its row differs", "exceptions do not pass its origin"
	wrongCalls{
		"the caller's row":   {edits{"8 # of the callee", "24"}, otherRow},
		"a return address's": {edits{"16 # at the last byte", "24"}, otherRow},
		"a thunk's":          {edits{"24 # in the thunk", "16"}, otherRow},
		"the caller's pad": {
			edits{"new_outer, new_close_outer", "new_outer, new_close_outer, new_pad - new_main"}, "not let",
		},
		"no call site": {
			edits{"site new_main, new_outer, new_close_outer", ""}, "does not let exceptions pass",
		},
		"a lost pad":           {edits{"new_after_thunk, new_pad - new_main", "new_after_thunk"}, "call site differs"},
		"the callee's pad":     {edits{"outer, outer_end", "outer, outer_end, stop - outer"}, stopsExceptions},
		"a call that must end": {edits{"outer, outer, outer_end", "outer, outer, call_leaf"}, stopsExceptions},
		"the callee's routine": {edits{"function __gcc_personality_v0", "function other_personality"}, "not known"},
		"the caller's routine": {edits{"function __gxx_personality_v0", "function other_personality"}, "not known"},
		"a base that a call destroys": {
			edits{"table(%rip), %rbx", "table(%rip), %rsi", "(%rbx,", "(%rsi,", "add %rbx", "add %rsi"}, unprovedBase,
		},
		"a way out past the base": {
			edits{"ja stop # a plain way out", "ja new_call_pointer", "ja stop", "ja call_pointer"}, unprovedBase,
		},
	}.run(t)
}

func TestWrongPromotionIsRejected(t *testing.T) {
	const wrongEqual = "an equal target does not lead"
	wrongCalls{
		"another operand":        {edits{firstTest, strings.Replace(firstTest, "8(", "16(", 1)}, noStart},
		"half the operand":       {edits{firstTest, strings.Replace(firstTest, "cmp %r11", "cmp %r11d", 1)}, noStart},
		"the scratch as operand": {edits{"8(%rdi)", "8(%r11)"}, noStart},
		"another condition":      {edits{"je new_promoted", "jae new_promoted"}, noStart},
		"the opposite condition": {edits{"je new_promoted", "jne new_promoted"}, noStart},
		"another callee":         {edits{"call outer # promoted", "call leaf"}, "wrong place in the original"},
		"another inlined callee": {
			edits{"leaf(%rip), %r11; cmp %r11, 8", "tail(%rip), %r11; cmp %r11, 8"}, "copy of another",
		},
		"another tail":           {edits{"je leaf", "je outer"}, "wrong place in the original"},
		"no direct call":         {edits{"je new_promoted", "je new_after_pointer"}, wrongEqual},
		"a call with no test":    {edits{"jne new_unequal", "jne new_promoted"}, noStart},
		"a frame with no test":   {edits{"jne new_unequal", "jne new_open_pointer"}, noStart},
		"a loop of tests":        {edits{"jne new_unequal", "jne new_call_pointer"}, "do not end at the call"},
		"an argument as scratch": {edits{firstTest, strings.ReplaceAll(firstTest, "r11", "rsi")}, readLater},
		"a value for the callee": {edits{"mov $0, %r10d", "mov $0, %r10d; mov $1, %r11d"}, readLater},
		"a value kept across":    {edits{"mov $0, %r9d", "mov %r11d, %r9d"}, readLater},
		"flags kept across":      {edits{"mov $0, %r9d", "mov $0, %r9d; sete %cl"}, "flags that are read later"},
		"a jump to a label": {edits{
			"tail:\t.cfi_startproc\n\tjmp *%rsi", ".cfi_startproc; lea 1f(%rip), %rsi; tail: jmp *%rsi; 1: ret",
		}, "no tail call"},
		"a jump with a frame": {edits{
			"tail:\t.cfi_startproc", "tail: .cfi_startproc; .cfi_def_cfa_offset 16",
			"span TestsTarget, tail", ".cfi_def_cfa_offset 16; span TestsTarget, tail",
		}, "no tail call"},
	}.run(t)
}

func TestCallOfTLSDescriptorIsNotPromoted(t *testing.T) {
	t.Parallel()
	c := assembleCalls(t, edits{"8(%rdi)", "(%rax)"})
	c.hasDescriptors = true
	if _, ok := errors.AsType[*Violation](c.checkCode(t.Context())); !ok {
		t.Error("it passes")
	}
}

func TestFaultInInlinedCodeIsTheOutermostCallers(t *testing.T) {
	t.Parallel()
	for _, changes := range []edits{{leafWork, "push %rax"}, {leafWork, "syscall"}} {
		c := assembleCalls(t, changes)
		v, _ := errors.AsType[*Violation](c.checkCode(t.Context()))
		if main := c.before.Header.Entry; v == nil || !slices.Equal(v.Functions, []uint64{main}) {
			t.Errorf("%v gives %#v, want the blame on %#x alone", changes, v, main)
		}
	}
}

func TestFunctionThatMustStayIsNotInlined(t *testing.T) {
	t.Parallel()
	c := assembleCalls(t, edits{".section .rodata", ".data; .quad leaf_ret; .section .rodata"})
	v, _ := errors.AsType[*Violation](c.checkCode(t.Context()))
	main, leaf := c.originals[0].start, c.originals[2].start
	if v == nil || v.Kind != BadCopy || !slices.Equal(v.Functions, []uint64{main, leaf}) {
		t.Errorf("got %#v, want the blame on the callee and the copy that holds it", v)
	}
}

func TestMapOfAnotherMachineIsRejected(t *testing.T) {
	t.Parallel()
	c := assembleCalls(t, nil)
	c.origins.Machine = elf.EM_AARCH64
	if v, ok := errors.AsType[*Violation](c.checkCode(t.Context())); !ok || v.Kind != BadOriginMap {
		t.Errorf("got %v, want a wrong origin map", v)
	}
}

func TestNoChangedClaimEscapes(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	right := assembleCalls(t, nil)
	check := func(i int, change func(*origin.Span)) error {
		c := checkerOfOneFile(t, right.before)
		change(&c.origins.Spans[i])
		return c.checkCode(t.Context())
	}
	const interchangeable = 4 // the context that repeats the first
	for i, span := range right.origins.Spans[:len(right.origins.Spans)-1] {
		for id := range origin.ContextID(interchangeable) {
			same := id == span.Context || id == 1 && span.Context == interchangeable
			if check(i, func(s *origin.Span) { s.Context = id }) == nil && !same && span.Kind.IsWork() {
				t.Errorf("%+v passes with context %d", span, id)
			}
		}
		for _, kind := range []origin.Kind{
			origin.OpensFrame, origin.ClosesFrame, origin.CallsRest, origin.TestsTarget, origin.Promoted,
		} {
			if check(i, func(s *origin.Span) { s.Kind = kind }) == nil && kind != span.Kind {
				t.Errorf("%+v passes with kind %d", span, kind)
			}
		}
		if check(i, func(s *origin.Span) { s.Depth ^= 8 }) == nil {
			t.Errorf("%+v passes with another depth", span)
		}
	}
}
