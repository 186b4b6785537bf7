package verify

import (
	"errors"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func assembleLinkCalls(t *testing.T, changes edits) *checker {
	t.Helper()
	return linkEdited(t, testenv.AArch64, "testdata/linkcalls.s", "-pie", changes)
}

func (cases wrongCalls) runWithLink(t *testing.T) {
	t.Helper()
	cases.runOn(t, assembleLinkCalls)
}

const (
	frameWork    = "str x1, [x29, #16]"
	linkLeafWork = "eor x0, x0, x1"
	saveFrame    = "stp x29, x30, [sp, #-32]!"
	loadFrame    = "ldp x29, x30, [sp], #32"
	namesLink    = "names the return address's slot or register"
	linkIsWrong  = "does not hold the unsigned return address"

	guardedControlStack = `.section .note.gnu.property, "a"; .balign 8; .long 4, 16, 5; .asciz "GNU"
		.long 0xc0000000, 4, 4, 0; .data`
)

func TestEveryFormOfCallWithLinkRegisterIsProved(t *testing.T) {
	t.Parallel()
	for name, changes := range map[string]edits{
		"as it stands":       nil,
		"the other key":      {"paciasp", "pacibsp", "autiasp", "autibsp"},
		"a free x30":         {frameWork, "mov x30, x1"},
		"a slot of its own":  {saveFrame, "str x30, [sp, #-32]!", loadFrame, "ldr x30, [sp], #32"},
		"a stack from x29":   {frameWork, "mov sp, x29"},
		"a call after x30's": {frameWork, "bl tail"},
	} {
		c := assembleLinkCalls(t, changes)
		if err := c.checkCode(t.Context()); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if r := c.report; r.Inlined != 3 || r.Promoted != 3 {
			t.Errorf("%s: got %+v, want 3 inlined calls and 3 promoted ones", name, r)
		}
	}
}

func TestWrongFrameWithLinkRegisterIsRejected(t *testing.T) {
	wrongCalls{
		"another register":       {edits{"adr x30, new_after_outer", "adr x29, new_after_outer"}, "no start of an"},
		"another pair":           {edits{"address x30,", "address x17,"}, noStart},
		"another return address": {edits{"x30, new_after_outer", "x30, new_after_leaf"}, "frame is not closed"},
		"a closing that works":   {edits{"nop // closes", "add sp, sp, #16 //"}, "does not take the return address"},
		"a return elsewhere":     {edits{"leaf_ret:\n\tret", "leaf_ret:\n\tret x1"}, "original does not return"},
		"a return that checks":   {edits{"leaf_ret:\n\tret", "leaf_ret:\n\tretaa"}, "original does not return"},
		"another rest":           {edits{"bl shallow", "bl deep"}, "another part of the callee"},
		"a guarded stack":        {edits{".data", guardedControlStack}, "marked for shadow stacks"},
	}.runWithLink(t)
}

func TestWrongUseOfLinkRegisterIsRejected(t *testing.T) {
	wrongCalls{
		"it is read":             {edits{linkLeafWork, "mov x0, x30"}, namesLink},
		"it is stripped":         {edits{linkLeafWork, "xpaclri"}, namesLink},
		"it is stored elsewhere": {edits{linkLeafWork, "str x30, [x18], #8"}, namesLink},
		"it is saved twice":      {edits{frameWork, "str x30, [x29, #16]"}, namesLink},
		"it is replaced":         {edits{linkLeafWork, "mov x30, x1"}, linkIsWrong},
		"a call replaces it":     {edits{linkLeafWork, "bl tail"}, linkIsWrong},
		"it is not loaded":       {edits{loadFrame, "add sp, sp, #32"}, linkIsWrong},
		"another word is loaded": {edits{loadFrame, "ldr x30, [sp], #32"}, linkIsWrong},
		"its slot is read":       {edits{frameWork, "ldr x1, [x29, #8]"}, namesLink},
		"its slot is written":    {edits{frameWork, "strb w1, [sp, #15]"}, namesLink},
		"a vector covers it":     {edits{frameWork, "str q0, [sp]"}, namesLink},
		"its slot is formed":     {edits{frameWork, "add x1, sp, #8"}, namesLink},
		"it stays signed":        {edits{"autiasp", "yield"}, linkIsWrong},
		"it was never signed":    {edits{"paciasp", "yield"}, namesLink},
		"it is signed twice":     {edits{"autiasp", "paciasp"}, namesLink},
		"another signed depth":   {edits{"[sp], #32", "[sp], #16"}, namesLink},
		"a frame is left":        {edits{linkLeafWork, "sub sp, sp, #16"}, "not at the return address's slot"},
		"a frame of any size":    {edits{frameWork, "sub sp, sp, x1"}, "cannot be followed"},
		"the caller's frame":     {edits{linkLeafWork, "add sp, sp, #16"}, "cannot be followed"},
	}.runWithLink(t)
}

func TestWrongPromotionWithLinkRegisterIsRejected(t *testing.T) {
	wrongCalls{
		"another operand":     {edits{"cmp x2, x17", "cmp x3, x17"}, noStart},
		"half the operand":    {edits{"cmp x2, x17", "cmp w2, w17"}, noStart},
		"another scratch":     {edits{"x17, leaf // of the p", "x3, leaf //", "cmp x2, x17", "cmp x2, x3"}, noStart},
		"scratch as operand":  {edits{"blr x2", "blr x17", "cmp x2,", "cmp x17,"}, noStart},
		"a signed pointer":    {edits{"blr x2", "blraaz x2"}, noStart},
		"another condition":   {edits{"b.ne new_unequal", "b.hi new_unequal"}, noStart},
		"the opposite":        {edits{"b.ne new_unequal", "b.eq new_unequal"}, noStart},
		"another callee":      {edits{"bl outer // promoted", "bl leaf"}, "wrong place in the original"},
		"another inlined one": {edits{"x17, leaf // of the p", "x17, tail //"}, "copy of another"},
		"another tail":        {edits{"b.eq leaf", "b.eq outer"}, "wrong place in the original"},
		"another slot":        {edits{"ldr x16, [x16, :lo12:slot]", "ldr x16, [x16, :lo12:slot+8]"}, noStart},
		"a stub that checks":  {edits{"\tbr x17", "\tautia1716; br x17"}, noStart},
		"x17 is kept across":  {edits{"mov x9, #0", "mov x9, x17"}, readLater},
		"flags are kept":      {edits{"mov x9, #0", "cset x9, eq"}, "flags that are read later"},
	}.runWithLink(t)
}

func TestGuardedControlStackAllowsOnlyLeavesAndCallsOfTheRest(t *testing.T) {
	t.Parallel()
	noWayOut := edits{".data", guardedControlStack, "cbz x1, deep", "mov x1, #0"}
	mustSucceed(t, assembleLinkCalls(t, noWayOut).checkCode(t.Context()))
	err := assembleLinkCalls(t, append(noWayOut, frameWork, "bl tail")).checkCode(t.Context())
	if v, ok := errors.AsType[*Violation](err); !ok || !strings.Contains(v.Detail, "makes a call") {
		t.Errorf("a call in inlined code gives %v", err)
	}
}

func TestAddressInsideCopiedCodeIsFoundThroughItsPage(t *testing.T) {
	const holdsAddress = "the original holds the address"
	before := func(code string) edits {
		return edits{"tail:\t", ".cfi_startproc; " + code + "; ret; .cfi_endproc; tail:"}
	}
	wrongCalls{
		"formed": {before("address x0, leaf_ret"), holdsAddress},
		"formed far away": {
			before("adrp x19, leaf; bl tail; b 1f; 1: mov x3, x19; add x0, x3, :lo12:leaf_ret"), holdsAddress,
		},
		"formed in a case": {
			before("adrp x3, leaf; br x1; add x0, x3, :lo12:leaf_ret"), holdsAddress,
		},
		"read by its page":  {before("adrp x0, leaf; ldr w0, [x0, :lo12:leaf]"), holdsAddress},
		"read as a literal": {before("ldr w0, leaf"), holdsAddress},
	}.runWithLink(t)
}

func TestAddressInsideCopiedCodeIsFoundAmongNumbers(t *testing.T) {
	t.Parallel()
	for _, code := range []string{
		"movz x0, #:abs_g0_nc:leaf_ret; movk x0, #:abs_g1_nc:leaf_ret; movk x0, #:abs_g2:leaf_ret; ret",
		"ldr x0, 1f; ret; .p2align 3; 1: .quad leaf_ret",
	} {
		changes := edits{"tail:\t", ".cfi_startproc; " + code + "; .cfi_endproc; tail:"}
		err := linkEdited(t, testenv.AArch64, "testdata/linkcalls.s", "-no-pie", changes).checkCode(t.Context())
		if v, ok := errors.AsType[*Violation](err); !ok || v.Kind != BadCopy {
			t.Errorf("%s gives %v, want a wrong copy", code, err)
		}
	}
}
