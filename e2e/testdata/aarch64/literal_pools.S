// Constants lie among the code, where nothing marks them in a stripped file. Some of them read as calls and jumps.
//@ copied: callee from_pool formed_nearby
//@ not-copied: into_vector pool_inside
//@ aarch64: strip
#include "aarch64.h"

function callee
	add x0, x0, #1000
	ret
end_function callee

function from_pool
	in_copy
	cbz x0, 1f
	ldrsw x1, .Lnegative
	ldr w2, .Lnegative
	add x0, x1, x2
	ret
1:	ldr x0, .Lwide
	ret
end_function from_pool
	.p2align 3
.Lwide:
	.quad 0x1122334455667788
.Lnegative:
	.long -2
.Llike_a_call:
	.long 0x94000000 + ((callee - .) >> 2 & 0x3ffffff)
.Llike_a_jump:
	.long 0x14000000 + ((callee - .) >> 2 & 0x3ffffff)

// Returns zero if the word in the pool still leads to callee.
function formed_nearby
	adr x1, .Llike_a_call
	add x1, x1, x0, lsl #2
	ldr w2, [x1]
	sbfx x2, x2, #0, #26
	add x1, x1, x2, lsl #2
	adr x2, callee
	eor x0, x1, x2
	ret
end_function formed_nearby

// No register is free for the address.
function into_vector
	ldr d0, .Lwide
	fmov x1, d0
	add x0, x0, x1
	ret
end_function into_vector

// Returns zero if the word in its middle still leads to callee.
function pool_inside
	ldr w1, 1f
	b 2f
1:	.long 0x94000000 + ((callee - .) >> 2 & 0x3ffffff)
2:	sbfx x1, x1, #0, #26
	adr x2, 1b
	add x1, x2, x1, lsl #2
	adr x2, callee
	eor x0, x1, x2
	ret
end_function pool_inside

// The same, where only adrp and an offset lead to the word.
function pool_by_page
	address x2, 1f
	ldr w1, [x2]
	sbfx x1, x1, #0, #26
	add x1, x2, x1, lsl #2
	adr x2, callee
	eor x0, x1, x2
	ret
1:	.long 0x94000000 + ((callee - .) >> 2 & 0x3ffffff)
end_function pool_by_page

function inline_table
	and x0, x0, #1
	adr x1, 1f
	ldrsw x2, [x1, x0, lsl #2]
	add x1, x1, x2
	br x1
1:	.long 2f - 1b, 3f - 1b
	case 2
	mov x0, #20
	ret
	case 3
	mov x0, #30
	ret
end_function inline_table

	trained
	expect callee, 1, 1001
	expect from_pool, 0, 0x1122334455667788
	expect formed_nearby, 0, 0
	expect into_vector, 1, 0x1122334455667789
	expect pool_inside, 0, 0
	expect pool_by_page, 0, 0
	expect inline_table, 0, 20
	unseen
	expect from_pool, 1, 0xfffffffc
	expect formed_nearby, 1, 0
	expect inline_table, 1, 30
	done
