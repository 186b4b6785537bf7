// Functions of one instruction, entries that loops and other functions branch to, and ends that run on.
//@ copied: loop_at_entry first_entry add_one
//@ aarch64:
//@ aarch64: strip pie bti
#include "aarch64.h"

function only_returns
	ret
end_function only_returns

function only_jumps
	b add_one
end_function only_jumps

// With a mark, the loop leads to where the patch would stand.
function loop_at_entry
1:	sub x0, x0, #3
	tbz x0, #63, 1b
	ret
end_function loop_at_entry

// A conditional branch to another function's entry cannot reach its copy.
function branches_to_entry
	cbnz x0, add_one
	tbz x0, #0, loop_at_entry
	udf #0
end_function branches_to_entry

function first_entry
	add x0, x0, #1000
.Lsecond_entry:
	tbz x0, #0, .Lshared_tail
	add x0, x0, x0
.Lshared_tail:
	add x0, x0, #5
	ret
end_function first_entry

function borrows_tail
	tbz x0, #63, .Lshared_tail
	b .Lsecond_entry
end_function borrows_tail

// Skips the signing of a function that it jumps into, since it has signed and saved for itself.
framed_function shares_frame
	add x0, x0, #50
	b .Lframed_part
end_function shares_frame

framed_function owns_frame
.Lframed_part:
	bl add_one
	pop_frame ret
end_function owns_frame

function add_two
	add x0, x0, #1
end_function add_two

function add_one
	add x0, x0, #1
	in_copy
	ret
end_function add_one

function spin_if_negative
	tbz x0, #63, 2f
1:	b 1b
2:	ret
end_function spin_if_negative

	trained
	expect only_returns, 1, 1
	expect only_jumps, 1, 2
	expect loop_at_entry, 7, -2
	expect branches_to_entry, 4, 5
	expect first_entry, 2, 1007
	expect owns_frame, 1, 2
	expect spin_if_negative, 1, 1
	unseen
	expect branches_to_entry, 0, -3
	expect borrows_tail, 1, 6
	expect borrows_tail, -1, 3
	expect shares_frame, 1, 52
	expect add_two, 1, 3
	done
