// The flags and every register carry values over the places where counters, stubs and promoted calls would stand.
//@ copied: across_branches across_call every_register carry_loop
//@ aarch64:
#include "aarch64.h"

function across_branches
	cmp x0, #5
	cbz x0, 2f
	tbnz x0, #0, 1f
	cset x0, gt
	ret
1:	cset x0, eq
	add x0, x0, #10
	ret
2:	cset x0, lt
	add x0, x0, #20
	ret
end_function across_branches

// Takes the flags, x16 and x17, and returns the flags too, as a compiler may arrange for a local function.
function private_convention
	b.eq 1f
	add x16, x16, x17
1:	cmp x16, #30
	ret
end_function private_convention

framed_function across_call
	mov x16, #10
	mov x17, #20
	cmp x0, #0
	bl private_convention
	b.ne 1f
	add x17, x17, #100
1:	add x0, x16, x17
	pop_frame ret
end_function across_call

// This one names neither x16 nor x17, and its caller relies on that.
function halve_if_even
	tbnz x0, #0, 1f
	lsr x0, x0, #1
1:	ret
end_function halve_if_even

framed_function every_register
	.irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20
	mov x\n, #\n
	.endr
	bl halve_if_even
	mov x30, #30
	cbz x0, 2f
1:	add x16, x16, #1
	subs x0, x0, #1
	b.ne 1b
2:	.irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 30
	add x0, x0, x\n
	.endr
	in_copy
	pop_frame ret
end_function every_register

// Counts the carries in a sum of x0 numbers whose bits are all set.
function carry_loop
	mov x1, #0
	mov x2, #-1
	adds x3, xzr, xzr
1:	adcs x3, x3, x2
	cinc x1, x1, cs
	sub x0, x0, #1
	cbnz x0, 1b
	mov x0, x1
	ret
end_function carry_loop

	trained
	expect across_branches, 6, 1
	expect across_call, 0, 30
	expect every_register, 0, 240
	expect carry_loop, 1, 0
	unseen
	expect across_branches, 5, 11
	expect across_branches, 0, 21
	expect across_call, 1, 150
	expect every_register, 6, 243
	expect carry_loop, 4, 3
	done
