package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// rounds is how often a shape's loop goes round for each of its parts, so that nearly all of them run.
const rounds = 10

// assembly is the source of one shape. Its function work returns a hash of the way that it took, which it keeps in
// %ebx. %r12d counts down the steps that are left.
type assembly struct {
	strings.Builder
	fixed  bool // the program has a fixed address
	random *rand.Rand
}

// add writes instructions and directives, which semicolons divide.
func (a *assembly) add(format string, args ...int) {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg
	}
	a.WriteString(strings.ReplaceAll(fmt.Sprintf(format, values...), "; ", "\n") + "\n")
}

func (a *assembly) open(name string) {
	a.add(".type " + name + ", @function; " + name + ":; .cfi_startproc")
}

func (a *assembly) close(name string) { a.add(".cfi_endproc; .size " + name + ", . - " + name) }

func numbered(name string, i int) string { return fmt.Sprintf("%s%d", name, i) }

// openWork starts the function that main calls, with a frame of 32 bytes.
func (a *assembly) openWork(steps int) {
	a.add(".text; .globl work")
	a.open("work")
	a.add("push %%rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16")
	a.add("push %%r12; .cfi_def_cfa_offset 24; .cfi_offset r12, -24")
	a.add("push %%r13; .cfi_def_cfa_offset 32; .cfi_offset r13, -32")
	a.add("mov %%edi, %%ebx; mov $%d, %%r12d", steps)
}

// closeWork ends that function, at the label .Lend.
func (a *assembly) closeWork() {
	a.add(".Lend:; mov %%ebx, %%eax")
	a.add("pop %%r13; .cfi_def_cfa_offset 24; pop %%r12; .cfi_def_cfa_offset 16; pop %%rbx; .cfi_def_cfa_offset 8; ret")
	a.close("work")
}

// openColdPart starts code that runs on the frame of work, as GCC's .cold parts do.
func (a *assembly) openColdPart(name string) {
	a.add(".section .text.unlikely")
	a.open(name)
	a.add(".cfi_def_cfa_offset 32; .cfi_offset rbx, -16; .cfi_offset r12, -24; .cfi_offset r13, -32")
}

// stir gives the hash its next value.
func (a *assembly) stir() { a.add("imul $1103515245, %%ebx, %%ebx; add $12345, %%ebx") }

// step stirs, and leaves if no steps are left.
func (a *assembly) step() {
	a.stir()
	a.add("dec %%r12d; js .Lend")
}

// pick puts a number below n in %rcx.
func (a *assembly) pick(n int) { a.add("imul $%d, %%rbx, %%rcx; shr $32, %%rcx", n) }

// dispatch jumps through entry %rcx of a table, as a compiler's switch does.
func (a *assembly) dispatch(table int) {
	if a.fixed {
		a.add("jmp *.Ltable%d(, %%rcx, 8)", table)
	} else {
		a.add("lea .Ltable%d(%%rip), %%rdx; movslq (%%rdx, %%rcx, 4), %%rcx; add %%rdx, %%rcx; jmp *%%rcx", table)
	}
}

// table writes a table for dispatch, which leads to the labels .Lcase from first on.
func (a *assembly) table(table, first, entries int) {
	a.add(".section .rodata; .balign 8; .Ltable%d:", table)
	for i := first; i < first+entries; i++ {
		if a.fixed {
			a.add(".quad .Lcase%d", i)
		} else {
			a.add(".long .Lcase%d - .Ltable%d", i, table)
		}
	}
	a.add(".text")
}

// loop writes a function work that runs body several times.
func (a *assembly) loop(body func()) {
	a.openWork(rounds)
	a.add(".Ltop:")
	a.step()
	body()
	a.add("jmp .Ltop")
	a.closeWork()
}

// call mixes into the hash what a function makes of it.
func (a *assembly) call(name string) { a.add("mov %%ebx, %%edi; call " + name + "; add %%eax, %%ebx") }
