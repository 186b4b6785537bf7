// A symbol alone does not allow a copy: a runtime may know such code by its pc, as this function does.
//@ copied: return_address
//@ not-copied: builtin
//@ unpatched: builtin
//@ build: gcc pie
#include "assembly.h"

function return_address
	mov (%rsp), %rax
	nop
	ret
end_function return_address

	.p2align 4
	.globl builtin
	.type builtin, @function
builtin:
	lea builtin(%rip), %rdx
	call return_address
	sub %rdx, %rax
	add %rdi, %rax
	ret
	.size builtin, . - builtin

	trained
	expect builtin, 0, 12
	unseen
	expect builtin, 1, 13
	done
