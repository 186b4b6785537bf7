// A Cortex-A53 may get an address wrong if adrp stands in the last 8 bytes of a page, and two accesses follow. A linker
// moves the second access to a veneer that jumps back. GNU ld instead turns the adrp into an adr, if that reaches.
//@ copied: far_data near_function many_pages
//@ flags: -Wl,--fix-cortex-a53-843419
//@ aarch64:
#include "aarch64.h"

// Starts a function whose second instruction is the last but one of a page.
.macro at_end_of_page name
	.p2align 12
	.skip 4096 - 12
	unmarked_function \name
	bti c
.endm

at_end_of_page far_data
	adrp x1, .Lfar
	ldr x2, [sp]
	ldr x2, [x1, :lo12:.Lfar]
	cbz x0, 1f
	add x2, x2, #5
1:	add x0, x0, x2
	ret
end_function far_data

// Returns zero if the address that it forms is the one that the data holds.
at_end_of_page near_function
	adrp x1, pointed_at
	ldr x2, [sp]
	ldr w2, [x1, #4]
	add x1, x1, :lo12:pointed_at
	adrp x2, .Lpointer
	ldr x2, [x2, :lo12:.Lpointer]
	sub x0, x1, x2
	ret
end_function near_function

	.p2align 12
	.skip 64
function pointed_at
	add x0, x0, #7
	ret
end_function pointed_at

function through_pointer
	adrp x16, .Lpointer
	ldr x16, [x16, :lo12:.Lpointer]
	br x16
end_function through_pointer

// No adrp is at the end of a page here, but one would be in a copy that started 8 or 12 bytes later.
	.p2align 4
unmarked_function many_pages
	bti c
	.rept 800
	adrp x1, .Lone
	str x0, [x1, :lo12:.Lsum]
	ldr x2, [x1, :lo12:.Lone]
	add x0, x0, x2
	.endr
	in_copy
	ret
end_function many_pages

	.data
	.p2align 5
.Lone:
	.quad 1
.Lsum:
	.quad 0
.Lpointer:
	.quad pointed_at

	.bss
	.p2align 3
	.skip 2 << 20
.Lfar:
	.skip 8

	trained
	expect far_data, 0, 0
	expect through_pointer, 1, 8
	expect near_function, 0, 0
	expect many_pages, 1, 801
	unseen
	expect far_data, 1, 6
	done
