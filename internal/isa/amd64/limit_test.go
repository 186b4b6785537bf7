package amd64_test

import (
	"encoding/hex"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

func TestLimit(t *testing.T) {
	const r9, max32 = 9, 1<<32 - 1
	tests := func(r isa.Reg, bits uint8, v uint64) isa.Limit {
		return isa.Limit{Kind: isa.Tests, Reg: r, Bits: bits, Value: v}
	}
	extends := func(r, from isa.Reg, bits uint8) isa.Limit {
		return isa.Limit{Kind: isa.Extends, Reg: r, From: from, Bits: bits}
	}
	caps := func(r isa.Reg, v uint64) isa.Limit { return isa.Limit{Kind: isa.Caps, Reg: r, Value: v} }
	for code, want := range map[string]isa.Limit{
		"3ca1":       tests(amd64.RAX, 8, 0xa1),    // cmp $0xa1, %al
		"4080fe05":   tests(amd64.RSI, 8, 5),       // cmp $5, %sil
		"80fe05":     {},                           // cmp $5, %dh
		"663d9200":   tests(amd64.RAX, 16, 0x92),   // cmp $0x92, %ax
		"6683f9ff":   tests(amd64.RCX, 16, 0xffff), // cmp $-1, %cx
		"4983f9ff":   tests(r9, 64, 1<<64-1),       // cmp $-1, %r9
		"833f05":     {},                           // cmpl $5, (%rdi)
		"39c8":       {},                           // cmp %ecx, %eax
		"0fb6c1":     extends(amd64.RAX, amd64.RCX, 8),
		"0fb6c5":     caps(amd64.RAX, 0xff), // movzbl %ch, %eax
		"660fb6c1":   {},                    // movzbw %cl, %ax
		"0fb707":     caps(amd64.RAX, 0xffff),
		"4489c8":     extends(amd64.RAX, r9, 32),
		"8907":       {},                     // mov %eax, (%rdi)
		"83e17f":     caps(amd64.RCX, 0x7f),  // and $0x7f, %ecx
		"83e1f0":     caps(amd64.RCX, max32), // and $-16, %ecx
		"8d47b3":     caps(amd64.RAX, max32), // lea -0x4d(%rdi), %eax
		"488d47b3":   {},                     // lea -0x4d(%rdi), %rax
		"2d00010000": caps(amd64.RAX, max32), // sub $256, %eax
		"29c1":       caps(amd64.RCX, max32), // sub %eax, %ecx
		"28c1":       {},                     // sub %al, %cl
		"0107":       {},                     // add %eax, (%rdi)
	} {
		bytes, _ := hex.DecodeString(code)
		var in isa.Inst
		if !amd64.Decode(&in, bytes) {
			t.Fatalf("cannot decode %s", code)
		}
		if got := amd64.Limit(&in); got != want {
			t.Errorf("%s: got %+v, want %+v", code, got, want)
		}
	}
}
