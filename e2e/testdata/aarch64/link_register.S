// Functions that use the return address as data, or return by another way. None may see that it was moved or inlined.
//@ copied: main by_other_register calls_through_link
//@ not-copied: without_unwind_entry
//@ unpatched: without_unwind_entry
//@ aarch64:
#include "aarch64.h"

function return_address
	mov x0, x30
	ret
end_function return_address

function by_other_register
	mov x15, x30
	.cfi_register x30, x15
	mov x30, #7
	cbz x0, 1f
	add x30, x30, x30
1:	add x0, x0, x30
	ret x15
end_function by_other_register

// Finds its own pc by a call, and reads a constant at a distance from it.
framed_function call_for_pc
	bl 1f
1:	ldr w1, [x30, #.Lconstant - 1b]
	add x0, x0, x1
	pop_frame ret
end_function call_for_pc
.Lconstant:
	.long 40

function add_nine
	add x0, x0, #9
	ret
end_function add_nine

// The register that holds the target also gets the return address.
framed_function calls_through_link
	address x30, add_nine
	blr x30
	address x17, add_nine
	blr x17
	address x16, add_nine
	pop_frame br x16
end_function calls_through_link

	nop
	.p2align 4
	.globl without_unwind_entry
	.type without_unwind_entry, @function
without_unwind_entry:
	bti c
	mov x15, x30
	mov x14, x0
	bl return_address
	adr x1, without_unwind_entry
	sub x0, x0, x1
	add x0, x0, x14
	ret x15
	.size without_unwind_entry, . - without_unwind_entry

	trained
	expect by_other_register, 0, 7
	expect call_for_pc, 2, 42
	expect calls_through_link, 1, 28
	expect without_unwind_entry, 0, 16
	unseen
	expect by_other_register, 1, 15
	done
