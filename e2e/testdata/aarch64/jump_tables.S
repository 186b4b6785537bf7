// Every form of table that compilers write. A case runs in the copy only if its table was understood.
//@ aarch64:
#include "aarch64.h"

// The first case lies before the label from which distances count, if the entries have a sign.
.macro switch name, load, sum, entry, first=after
framed_function \name
	b 1f
.ifc \first, before
	answer \name, 0
.endif
1:	cmp w0, #2
	b.hi 2f
	mov w0, w0
	address x1, .L\name\()_table
	\load
.ifnc \entry, from_table
.ifnc \entry, absolute
	adr x3, .L\name\()_label
.endif
.endif
	\sum
	br x2
.L\name\()_label:
.ifc \first, after
	answer \name, 0
.endif
	answer \name, 1
	answer \name, 2
2:	mov x0, #-1
	pop_frame ret
end_function \name
	.pushsection .data.rel.ro, "aw"
.ifnc \entry, absolute
	.section .rodata
.endif
	.p2align 3
.L\name\()_table:
	.irp n, 0, 1, 2
	\entry .L\name\()_\n, .L\name\()_label, .L\name\()_table
	.endr
	.popsection
.endm

.macro answer name, n
	case .L\name\()_\n
	in_copy
	mov x0, #10 + \n
	pop_frame ret
.endm

.macro bytes target, label, table
	.byte (\target - \label) / 4
.endm
.macro halves target, label, table
	.hword (\target - \label) / 4
.endm
.macro words target, label, table
	.word (\target - \label) / 4
.endm
.macro from_label target, label, table
	.word \target - \label
.endm
.macro from_table target, label, table
	.word \target - \table
.endm
.macro absolute target, label, table
	.quad \target
.endm

	switch gcc_bytes, "ldrb w2, [x1, w0, uxtw]", "add x2, x3, w2, sxtb #2", bytes, before
	switch gcc_halves, "ldrh w2, [x1, w0, uxtw #1]", "add x2, x3, w2, sxth #2", halves, before
	switch gcc_words, "ldr w2, [x1, w0, uxtw #2]", "add x2, x3, w2, sxtw #2", words, before
	switch over_index, "ldrb w0, [x1, w0, uxtw]", "add x2, x3, w0, sxtb #2", bytes
	switch over_base, "ldrh w1, [x1, w0, uxtw #1]", "add x2, x3, w1, sxth #2", halves
	switch clang_bytes, "ldrb w2, [x1, x0]", "add x2, x3, x2, lsl #2", bytes
	switch clang_halves, "ldrh w2, [x1, x0, lsl #1]", "add x2, x3, x2, lsl #2", halves
	switch clang_words, "ldrsw x2, [x1, x0, lsl #2]", "add x2, x3, x2", from_label, before
	switch table_relative, "ldrsw x2, [x1, x0, lsl #2]", "add x2, x1, x2", from_table, before
	switch addresses, "ldr x2, [x1, x0, lsl #3]", "", absolute, before

.macro for_each_switch argument, result
	.irp name, gcc_bytes, gcc_halves, gcc_words, over_index, over_base, clang_bytes, clang_halves, clang_words, \
		table_relative, addresses
	expect \name, \argument, \result
	.endr
.endm

	trained
	for_each_switch 0, 10
	for_each_switch 2, 12
	unseen
	for_each_switch 1, 11
	for_each_switch 3, -1
	done
