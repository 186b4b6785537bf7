// Calls are inlined and promoted in the shapes that Rust's and C++'s compilers leave around jump tables.
//@ copied: visits forwards interprets
//@ promoted: visits forwards
//@ inlined: main>marked_after_call
//@ aarch64: pie bti
#include "aarch64.h"

function successor
	add x0, x0, #1
	ret
end_function successor

// A table follows the indirect call. The byte after that table would lead between a comparison and its use.
framed_function visits
	address x1, successor
	blr x1
	address x1, .Lvisits
	ldrb w2, [x1, x0]
	adr x3, .Lsmall
	add x2, x3, x2, lsl #2
	br x2
	case .Lsmall
	cmp x0, #1
.Lcompared:
	cset x0, eq
	pop_frame ret
end_function visits

	.pushsection .rodata
.Lvisits:
	.byte 0, 0, (.Lcompared - .Lsmall) / 4, 0xff
	.popsection

// The table's address waits in the frame, and only a guard that changes the flags can bound the index.
framed_function interprets
	address x1, .Lopcodes
	sub sp, sp, #16
	.cfi_adjust_cfa_offset 16
	str x1, [sp]
	bl successor
	ldr x1, [sp]
	add sp, sp, #16
	.cfi_adjust_cfa_offset -16
	ldrb w2, [x1, x0]
	adr x3, .Lopcode
	add x2, x3, w2, sxtb #2
	br x2
	case .Lopcode
	pop_frame ret
end_function interprets

	.pushsection .rodata
.Lopcodes:
	.byte 0, 0, 0x7f, 0x7f
	.popsection

// Many tail calls are tested for the same few targets.
function forwards
	address x16, successor
.rept 24
	cbnz x0, 1f
	br x16
1:	sub x0, x0, #1
.endr
	br x16
end_function forwards

// The marker may be for a landing pad, or for a second return.
framed_function marked_after_call
	cbz x0, 1f
	bl successor
1:	mark j
	tbz x0, #1, 2f
	bl successor
2:	mark j
	add x0, x0, #5
	pop_frame ret
end_function marked_after_call

	trained
	expect visits, 0, 1
	expect forwards, 0, 1
	expect marked_after_call, 0, 5
	expect interprets, 0, 1
	unseen
	expect forwards, 7, 1
	expect forwards, 30, 7
	expect marked_after_call, 1, 8
	done
