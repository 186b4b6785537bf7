// The cases use what a dispatch has left in registers and flags, so a private table must not show there.
//@ copied: hoisted reads_entry keeps_flags beyond_table keeps_scratch
//@ aarch64:
#include "aarch64.h"

.macro byte_table name, label, targets:vararg
	.pushsection .rodata
\name:
	.irp target, \targets
	.byte (\target - \label) / 4
	.endr
	.popsection
.endm

// Runs the two-bit operations in x0, lowest first. The table and its label are formed once.
framed_function hoisted
	address x19, .Loperations
	adr x20, .Lstop
	mov x1, x0
	mov x0, #1
1:	and x2, x1, #3
	lsr x1, x1, #2
	ldrb w2, [x19, x2]
	add x2, x20, w2, sxtb #2
	br x2
	case .Lstop
	pop_frame ret
	case .Ladd
	add x0, x0, #3
	b 1b
	case .Ldouble
	add x0, x0, x0
	b 1b
	case .Lnegate
	neg x0, x0
	b 1b
end_function hoisted
	byte_table .Loperations, .Lstop, .Lstop, .Ladd, .Ldouble, .Lnegate

// Each case returns zero if the entry, the target and the table's address are the original's.
function reads_entry
	and x0, x0, #1
	address x1, .Lread
	ldrb w2, [x1, x0]
	adr x3, .Lread_entry
	add x4, x3, w2, sxtb #2
	br x4
	case .Lread_entry
	ldrb w5, [x1]
	sub x0, x2, x5
	ret
	case .Lread_target
	ldrb w5, [x1, #1]
	add x5, x3, x5, lsl #2
	sub x0, x4, x5
	ret
end_function reads_entry
	byte_table .Lread, .Lread_entry, .Lread_entry, .Lread_target

// Nothing bounds the index, and the flags of an earlier comparison are read after the jump.
function keeps_flags
	cmp x0, #1
	address x1, .Lflags
	ldrb w2, [x1, x0]
	adr x3, .Lif_equal
	add x2, x3, w2, sxtb #2
	br x2
	case .Lif_equal
	cset x0, eq
	ret
	case .Lif_above
	cset x0, hi
	ret
end_function keeps_flags
	byte_table .Lflags, .Lif_equal, .Lif_equal, .Lif_equal, .Lif_above

// The table seems to end where another name starts, but the index goes on.
function beyond_table
	address x4, .Lmore
	address x1, .Lshort
	ldrb w2, [x1, x0]
	adr x3, .Lfirst
	add x2, x3, w2, sxtb #2
	br x2
	case .Lfirst
	mov x0, #10
	ret
	case .Lsecond
	mov x0, #11
	ret
	case .Lthird
	mov x0, #12
	ret
end_function beyond_table
	byte_table .Lshort, .Lfirst, .Lfirst, .Lsecond
	byte_table .Lmore, .Lfirst, .Lthird

// The entry replaces the index, and the table's address, x16 and x17 all live on.
function keeps_scratch
	mov x16, #100
	mov x17, #20
	and x0, x0, #1
	address x1, .Lscratch
	ldrb w0, [x1, x0]
	adr x3, .Lsum
	add x0, x3, w0, sxtb #2
	br x0
	case .Lsum
	ldrb w0, [x1, #2]
	add x0, x0, x16
	add x0, x0, x17
	ret
	case .Ldifference
	sub x0, x16, x17
	ret
end_function keeps_scratch
	byte_table .Lscratch, .Lsum, .Lsum, .Ldifference, .Lsum

	trained
	expect hoisted, 0b0101, 7
	expect reads_entry, 0, 0
	expect keeps_flags, 0, 0
	expect beyond_table, 1, 11
	expect keeps_scratch, 0, 120
	unseen
	expect hoisted, 0b01111001, -5
	expect reads_entry, 1, 0
	expect keeps_flags, 1, 1
	expect keeps_flags, 2, 1
	expect beyond_table, 0, 10
	expect beyond_table, 2, 12
	expect keeps_scratch, 1, 80
	done
