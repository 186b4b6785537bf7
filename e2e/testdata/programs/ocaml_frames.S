// OCaml's code has FDEs, but its collector looks each return address up in a table of its own.
//@ may-refuse: OCaml
//@ copied: main
//@ build: gcc pie
//@ build: gcc pie -rdynamic strip
#include "assembly.h"

	.globl caml_call_gc, caml_program, caml_start_program, caml_frametable, camlSample__entry

// Returns rdi if the table knows the caller's frame, and -1 if not.
function caml_call_gc
	mov caml_frametable(%rip), %rax
	mov 8(%rax), %rax
	cmp (%rsp), %rax
	mov $-1, %rax
	cmove %rdi, %rax
	ret
end_function caml_call_gc

function camlSample__entry
	call caml_call_gc
.Lcall_site:
	ret
end_function camlSample__entry

function caml_program
	call camlSample__entry
	ret
end_function caml_program

function caml_start_program
	call caml_program
	ret
end_function caml_start_program

	.data
	.p2align 3
caml_frametable:
	.quad .Lframes, 0
.Lframes:
	.quad 1, .Lcall_site
	.short 8, 0

	trained
	expect caml_start_program, 1, 1
	unseen
	expect caml_start_program, 2, 2
	done
