// Another order of blocks, or counters between them, take targets beyond the reach of tbz, cbz, b.cond and adr.
//@ copied: count_bits count_steps barely_reaches
//@ aarch64: pie
//@ aarch64: nopie
#include "aarch64.h"

// A block that only a negative argument would run.
.macro ballast bytes
	tbz x0, #63, 1f
	b 2f
1:	b 3f
2:	.fill \bytes / 4, 4, 0x91000529 // add x9, x9, #1
3:
.endm

function count_bits
	mov x1, #0
	.irp bit, 0, 1, 2, 3, 4, 5, 6, 35
	tbz x0, #\bit, 4f
	add x1, x1, #1
4:	ballast 12288
	.endr
	in_copy
	mov x0, x1
	ret
end_function count_bits

// Returns how many of the numbers from 0 to 3 are below x0, and 10 more if x0 is one of them.
function count_steps
	mov x1, #0
	.irp step, 0, 1, 2, 3
	subs x2, x0, #\step
	b.ls 4f
	add x1, x1, #1
4:	cbnz x2, 5f
	add x1, x1, #10
5:	ballast 360000
	.endr
	in_copy
	mov x0, x1
	ret
end_function count_steps

// The first branch spans nearly all of its 32 KiB, over a thousand small blocks.
function barely_reaches
	tbnz x0, #0, 2f
	.rept 1023
	tbz x0, #1, 1f
	add x0, x0, #4
1:	.fill 6, 4, 0x91000529
	.endr
2:	in_copy
	ret
end_function barely_reaches

	trained
	expect count_bits, 0b101, 2
	expect count_steps, 1, 11
	expect barely_reaches, 0, 0
	unseen
	expect count_bits, 0x80000007a, 6
	expect count_steps, 0, 10
	expect count_steps, 9, 4
	expect barely_reaches, 1, 1
	expect barely_reaches, 2, 4094
	done
