// Has each form that is rewritten in a way of its own on AArch64, runs all of them, and prints a hash of the results.
// It needs no library, so that it can have the BTI property. BSS says how far the copies lie from the original.

	.arch armv8.5-a

.macro function name
	.p2align 4
	.type \name, %function
\name:	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro open
	stp x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset 29, -16
	.cfi_offset 30, -8
.endm

.macro close
	ldp x29, x30, [sp], #16
	.cfi_def_cfa_offset 0
	.cfi_restore 29
	.cfi_restore 30
.endm

.macro address reg, symbol
	adrp \reg, \symbol
	add \reg, \reg, :lo12:\symbol
.endm

// Four cases, each of which reads the register that the dispatch may have changed.
.macro cases name, reads
.irp n, 0, 1, 2, 3
\name\n:	bti j
	add x0, \reads, #(\n * 7 + 1)
	ret
.endr
.endm

	.text
	.globl _start
_start:	bti c
	bl main
	mov x0, #1
	address x1, text
	mov x2, #16
	mov x8, #64 // write
	svc #0
	mov x0, #0
	mov x8, #93 // exit
	svc #0

// x19 is the hash, x20 the next function, and x21 its argument.
function main
	open
	mov x19, #1
	address x20, functions
1:	mov x21, #0
2:	ldr x8, [x20]
	mov x0, x21
	blr x8
	add x19, x0, x19, lsl #5
	eor x19, x19, x19, lsr #7
	add x21, x21, #1
	cmp x21, #6
	b.lo 2b
	ldr x8, [x20, #8]!
	cbnz x8, 1b
	address x1, text
	mov x2, #15
3:	and x3, x19, #15
	add x3, x3, #'a'
	strb w3, [x1, x2]
	lsr x19, x19, #4
	subs x2, x2, #1
	b.pl 3b
	close
	ret
end main

#ifdef BSS
// Its copy is three times as long, and pushes others beyond the reach of their old entries.
function huge
.rept 150000
	ldr x1, wide
.endr
	b leaf
end huge
#endif

function literals
	bti c
	ldr x1, wide
	ldr w2, narrow
	ldrsw x3, narrow
	adr x4, wide
	ldr x4, [x4]
	add x0, x1, x2
	add x0, x0, x3, lsl #1
	add x0, x0, x4, lsl #2
	ret
end literals

	.p2align 3
	.quad 0
wide:	.quad 0x0012345600789abc
narrow:	.word 0x80001234, 0

// Both tail calls need a relay, and may share it.
function conditions
	bti c
	cbz w0, leaf
	tbnz x0, #2, leaf
	cmp x0, #2
	b.eq 1f
	add x0, x0, #100
1:	add x0, x0, #9
	ret
end conditions

function leaf
	add x0, x0, #50
	ret
end leaf

function signed
	paciasp
	.cfi_negate_ra_state
	open
	bl leaf
	close
	autiasp
	.cfi_negate_ra_state
	ret
end signed

// It comes back from a call as longjmp does.
function resumed
	bti c
	open
	bl resume
	bti j
	add x0, x0, #3
	close
	ret
end resumed

function resume
	add x0, x0, #4
	br x30
end resume

// Some of its calls are parted from the instruction after them.
function joins
	bti c
	open
.irp bit, 0, 1, 2, 0, 1, 2
	tbz x0, #\bit, 1f
	bl indirect
1:	add x0, x0, #1
.endr
	close
	ret
end joins

function indirect
	address x8, clip
	mov x16, x8
	br x16
end indirect

// GCC's form. Nothing is spare, so the base is borrowed.
function by_bytes
	bti c
	mov x5, x0
	cmp w0, #3
	mov x6, #5
	b.hi 1f
	address x1, bytes
	ldrb w0, [x1, w0, uxtw]
	ldrb w7, [x1]
	adr x1, byte0
	add x0, x1, w0, sxtb #2
	br x0
1:	ret
	cases byte, x5
end by_bytes

// Clang's form. A case reads the entry.
function by_halves
	bti c
	cmp x0, #3
	b.hi 1f
	address x9, halves
	adr x10, half0
	ldrh w11, [x9, x0, lsl #1]
	add x10, x10, x11, lsl #2
	br x10
1:	ret
	cases half, x11
end by_halves

// The callee bounds the index, so the copy needs a guard. Its indirect call makes x16 and x17 spare.
function by_words
	bti c
	open
	address x8, clip
	blr x8
	close
	mov x5, x0
	address x9, words
	ldrsw x0, [x9, x0, lsl #2]
	add x0, x9, x0
	br x0
	cases word, x5
end by_words

function clip
	bti c
	and x0, x0, #3
	ret
end clip

// GCC keeps an interpreter's table in the frame.
function by_spilled
	bti c
	sub sp, sp, #16
	.cfi_def_cfa_offset 16
	address x9, spilled
	str x9, [sp, #8]
	mov x5, x0
	cmp w0, #3
	b.hi 1f
	ldr x1, [sp, #8]
	ldrb w2, [x1, w0, uxtw]
	adr x1, spill0
	add x2, x1, w2, sxtb #2
	br x2
.irp n, 0, 1, 2, 3
spill\n:	bti j
	add x0, x5, #(\n * 5 + 2)
	b 1f
.endr
1:	add sp, sp, #16
	.cfi_def_cfa_offset 0
	ret
end by_spilled

// Its label keeps its address, since the code measures from it.
function by_addresses
	bti c
	adr x11, absolute0
	adr x12, absolute3
	sub x11, x12, x11
	and x0, x0, #3
	address x9, addresses
	ldr x10, [x9, x0, lsl #3]
	br x10
	cases absolute, x0
end by_addresses

// It keeps a value in x16 from block to block, although it has an indirect call.
function holds_scratch
	bti c
	open
	address x8, clip
	blr x8
	mov x16, #77
	cbz x0, 1f
	add x0, x0, #1
1:	add x0, x0, x16
	close
	ret
end holds_scratch

function exclusive
	bti c
	address x1, shared
1:	ldaxr x2, [x1]
	cmp x2, x0
	b.ne 2f
	add x3, x2, #1
	stlxr w4, x3, [x1]
	cbnz w4, 1b
2:	mov x0, x2
	ret
end exclusive

// The same with plain accesses, which a test turns into exclusive ones.
function not_exclusive
	bti c
	address x1, shared
plain_load:
	ldr x2, [x1]
	cmp x2, x0
	b.ne 2f
	add x3, x2, #1
plain_store:
	str x3, [x1]
2:	mov x0, x2
	ret
end not_exclusive

// A copy needs only the first of the nops.
function accumulates
	bti c
	ldr x1, [sp]
	nop
	madd x0, x0, x0, x0
	adrp x1, shared
	mov x1, #1
	nop
	madd x0, x0, x0, x0
	ret
end accumulates

// It is never called.
function spins
	bti c
	open
	address x8, clip
	blr x8
1:	b 1b
end spins

#ifdef LARGE
// It has too many pages to place, and each test of a bit has one way that it does not reach.
function large
	bti c
.rept 300
	adrp x1, shared
	ldr x2, [x1, :lo12:shared]
.endr
1:	tbz x0, #0, 3f
	tbz x0, #1, 3f
	tbz x0, #2, 3f
.rept 4000
	add x0, x0, #1
.endr
	cbz x0, 1b
3:
straight:
.rept 8200
	add x0, x0, #2
.endr
	ret
end large
#endif

	.p2align 4
	udf #0 // so that no table seems to mark the end of a function

	.section .rodata
bytes:	.byte (byte0 - byte0) / 4, (byte1 - byte0) / 4, (byte2 - byte0) / 4, (byte3 - byte0) / 4
spilled: .byte (spill0 - spill0) / 4, (spill1 - spill0) / 4, (spill2 - spill0) / 4, (spill3 - spill0) / 4
halves:	.hword (half0 - half0) / 4, (half1 - half0) / 4, (half2 - half0) / 4, (half3 - half0) / 4
words:	.word word0 - words, word1 - words, word2 - words, word3 - words

	.section .data.rel.ro, "aw"
	.p2align 3
addresses:
	.quad absolute0, absolute1, absolute2, absolute3
functions:
	.quad literals, conditions, signed, resumed, by_bytes, by_halves, by_words, by_addresses, holds_scratch
	.quad exclusive, not_exclusive, joins, by_spilled, accumulates
#ifdef LARGE
	.quad large
#endif
	.quad 0

	.bss
	.p2align 3
shared:	.zero 8
text:	.zero 16
#ifdef BSS
	.zero BSS
#endif

	.section .note.gnu.property, "a"
	.p2align 3
	.word 4, 16, 5
	.asciz "GNU"
	.word 0xc0000000, 4, FEATURES, 0

	.section .note.GNU-stack, "", %progbits
