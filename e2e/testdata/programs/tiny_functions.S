// Functions shorter than the entry patch: before padding, before another function and before data.
//@ copied: before_nops before_traps
//@ unpatched: constant
//@ build: gcc pie
//@ build: gcc nopie strip
#include "assembly.h"

function before_nops
	mov %edi, %eax
	ret
end_function before_nops

function before_traps
	lea 1(%rdi), %eax
	ret
end_function before_traps
	.p2align 4, 0xcc

function before_function
	lea 2(%rdi), %eax
	ret
end_function before_function
unaligned_function follower
	lea 3(%rdi), %eax
	ret
end_function follower
// No FDE tells of this one.
hidden_follower:
	lea 4(%rdi), %eax
	ret

function before_data
	lea 5(%rdi), %eax
	ret
end_function before_data
constant:
	.quad 0x12345678

function read_constant
	mov constant(%rip), %rax
	ret
end_function read_constant

// This nop is no padding: it starts a function.
function before_nop_entry
	lea 6(%rdi), %eax
	ret
end_function before_nop_entry
nop_entry:
	nop
	nop
	lea 7(%rdi), %eax
	ret

	trained
	expect before_nops, 10, 10
	expect before_traps, 10, 11
	expect before_function, 10, 12
	expect before_data, 10, 15
	expect before_nop_entry, 10, 16
	unseen
	expect follower, 10, 13
	expect hidden_follower, 10, 14
	expect read_constant, 0, 0x12345678
	expect nop_entry, 10, 17
	done
