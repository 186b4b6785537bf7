// An unwind rule that computes with the pc, as a PLT's does, would be wrong at any other address.
//@ copied: main
//@ not-copied: stub
//@ unpatched: stub
//@ build: gcc pie
#include "assembly.h"

function stub
	// DW_CFA_def_cfa_expression: rsp + 8 + ((rip & 15) >= 11) * 8
	.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22
	lea 1000(%rdi), %rax
	nopl (%rax)
	push %rax
	pop %rax
	ret
end_function stub

	trained
	expect stub, 1, 1001
	unseen
	expect stub, 2, 1002
	done
