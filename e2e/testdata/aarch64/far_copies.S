// Zeroed memory takes the copies about as far from the old code as a jump reaches, which is 128 MiB. In the first
// build all the old code reaches their start, in the second only its latter half does, and in the third none.
//@ aarch64: pie -DGAP_KIB=127680
//@ copied: main step0 step7 last
//@ veneered: anchor
//@ aarch64: -DGAP_KIB=129024
//@ copied: last
//@ not-copied: step0
//@ aarch64: -DGAP_KIB=204800
//@ copied: last
//@ may-refuse: out of reach
#include "aarch64.h"

// With no unwind entry, this stays.
	.type anchor, @function
anchor:
	add x0, x0, #1
	ret
	.size anchor, . - anchor

// Each takes 256 KiB, most of which only a negative argument would run.
.macro step name, next
framed_function \name
	bl anchor
	tbnz x0, #63, 1f
	pop_frame b \next
1:	.fill 64 << 10, 4, 0x91000529 // add x9, x9, #1
	pop_frame ret
end_function \name
.endm

	step step0, step1
	step step1, step2
	step step2, step3
	step step3, step4
	step step4, step5
	step step5, step6
	step step6, step7
	step step7, last

function last
	tbz x0, #0, 1f
	add x0, x0, x0
1:	ret
end_function last

	.bss
	.skip GAP_KIB << 10

	trained
	expect step0, 0, 8
	unseen
	expect step4, 1, 10
	expect step7, -5, -4
	done
