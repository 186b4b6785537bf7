package amd64

import (
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// GoAdapter returns the code that stands between the askers and a look-up. It needs no stack. Go passes the
// arguments in %rax, %rbx, %rcx and %rdi, and no caller expects %r8 to %r11 to survive.
func (Target) GoAdapter(m *gotables.Module, lookup gotables.Lookup) target.Routine {
	a := adapter{module: m, lookup: lookup.Entry}
	if lookup.Kind == gotables.FindsRecord {
		a.askForOriginal()
	} else {
		a.exchangeForPiece()
	}
	a.refer(a.lookup, 0xe9) // jmp lookup
	return a.Routine
}

type adapter struct {
	target.Routine
	module *gotables.Module
	lookup uint64
}

// askForOriginal replaces a pc in a copy by its original's entry, and one in the gap before the copies by zero.
func (a *adapter) askForOriginal() {
	a.add(0x49, 0x89, 0xc3) // mov %rax, %r11
	a.findPiece()
	a.add(0x31, 0xc0)                           // xor %eax, %eax
	a.add(0x41, 0x83, 0xf8, 0xff)               // cmp $-1, %r8d
	a.refer(a.lookup, 0x0f, 0x84)               // je  lookup
	a.useField(gotables.Text, 0x48, 0x8b, 0x05) // mov text, %rax
	a.add(0x4c, 0x01, 0xc0)                     // add %r8, %rax
}

// exchangeForPiece replaces a record by that of the piece which holds the pc, if that is a piece of its copy.
func (a *adapter) exchangeForPiece() {
	a.refer(a.module.Addr, 0x4c, 0x8d, 0x15) // lea module, %r10
	a.add(0x4c, 0x39, 0xd3)                  // cmp %r10, %rbx
	a.refer(a.lookup, 0x0f, 0x85)            // jne lookup
	a.add(0x49, 0x89, 0xcb)                  // mov %rcx, %r11
	a.findPiece()
	a.add(0x44, 0x3b, 0x00)       // cmp   (%rax), %r8d
	a.add(0x49, 0x0f, 0x44, 0xc1) // cmove %r9, %rax
}

// findPiece goes on to the look-up unless the pc in %r11 has a new record. Otherwise it searches as the runtime does,
// and leaves that record in %r9, and the number that stands before it in %r8d.
func (a *adapter) findPiece() {
	a.useField(gotables.MaxPC, 0x4c, 0x3b, 0x1d) // cmp maxpc, %r11
	a.refer(a.lookup, 0x0f, 0x83)                // jae lookup
	a.refer(a.module.Code.End, 0x4c, 0x8d, 0x05) // lea the end of the old code, %r8
	a.add(0x4d, 0x39, 0xc3)                      // cmp %r8, %r11
	a.refer(a.lookup, 0x0f, 0x82)                // jb  lookup

	// The bucket gives the first function to try.
	a.add(0x4d, 0x89, 0xd8)                           // mov    %r11, %r8
	a.useField(gotables.MinPC, 0x4c, 0x2b, 0x05)      // sub    minpc, %r8
	a.add(0x4d, 0x89, 0xc1)                           // mov    %r8, %r9
	a.add(0x49, 0xc1, 0xe9, 12)                       // shr    $12, %r9
	a.add(0x4d, 0x6b, 0xc9, gotables.BucketEntrySize) // imul   $20, %r9, %r9
	a.useField(gotables.Buckets, 0x4c, 0x03, 0x0d)    // add    findfunctab, %r9
	a.add(0x41, 0xc1, 0xe8, 8)                        // shr    $8, %r8d
	a.add(0x41, 0x83, 0xe0, gotables.SubBuckets-1)    // and    $15, %r8d
	a.add(0x47, 0x0f, 0xb6, 0x44, 0x01, 4)            // movzbl 4(%r9,%r8), %r8d
	a.add(0x45, 0x03, 0x01)                           // add    (%r9), %r8d

	// The function before the first that starts after the pc is the one.
	a.useField(gotables.Index, 0x4c, 0x8b, 0x0d)   //    mov ftab, %r9
	a.add(0x4f, 0x8d, 0x0c, 0xc1)                  //    lea (%r9,%r8,8), %r9
	a.useField(gotables.Text, 0x4c, 0x2b, 0x1d)    //    sub text, %r11
	a.add(0x49, 0x83, 0xc1, 8)                     // 1: add $8, %r9
	a.add(0x45, 0x3b, 0x19)                        //    cmp (%r9), %r11d
	a.add(0x73, 0xf7)                              //    jae 1b
	a.add(0x45, 0x8b, 0x49, 0xfc)                  //    mov -4(%r9), %r9d
	a.useField(gotables.Records, 0x4c, 0x03, 0x0d) //    add pclntable, %r9
	a.add(0x45, 0x8b, 0x41, 0xfc)                  //    mov -4(%r9), %r8d
}

func (a *adapter) add(instruction ...byte) { a.Code = append(a.Code, instruction...) }

// refer adds an instruction that ends in the distance to an old address.
func (a *adapter) refer(addr uint64, start ...byte) {
	a.add(start...)
	field := target.Field{At: uint32(len(a.Code)), Kind: target.Rel32}
	a.Fixups = append(a.Fixups, target.RoutineFixup{Field: field, Base: target.InProgram, Offset: addr})
	a.add(make([]byte, fieldLen)...)
}

func (a *adapter) useField(f gotables.Field, start ...byte) { a.refer(a.module.At(f), start...) }
