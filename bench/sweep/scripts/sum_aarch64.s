// Adds up some words, with a macro so that the assembler has more to do.
	.text
sum:
1:
.irp offset, 0, 8, 16, 200
	ldr x3, [x0, #\offset]
	add x2, x2, x3
	ldr q1, [x0, #\offset * 16]
	add v2.4s, v2.4s, v1.4s
.endr
	subs x1, x1, #1
	b.pl 1b
	ret
