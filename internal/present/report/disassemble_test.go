package report

import (
	"debug/elf"
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/temper-opt/temper/internal/isa/decode"
)

func TestDisassemble(t *testing.T) {
	for _, c := range []struct {
		name, code string
		size       int
		text       string
	}{
		{"plain", "4889e5c3", 3, "mov    %rsp,%rbp"},
		{"no operands", "c3", 1, "retq"},
		{"branch", "7410", 2, "je     <1012>"},
		{"call", "e800010000", 5, "callq  <1105>"},
		{"relative operand", "488d05f0ffffff", 7, "lea    [0xff7],%rax"},
		{"relative operand with no distance", "488d0500000000", 7, "lea    [0x1007],%rax"},
		{"relative operand before an immediate", "833d1000000005", 7, "cmpl   $0x5,[0x1017]"},
		{"endbr64", "f30f1efa55", 4, "endbr64"},
		{"vzeroupper, which x86asm reads on from", "c5f877c3", 3, ".byte  c5 f8 77"},
		{"VEX operand that x86asm takes for absolute", "c5fe6f0510000000", 8, ".byte  c5 fe 6f 05 10 00 00 00"},
		{"cut short", "488d05", 1, ".byte  48"},
	} {
		code, err := hex.DecodeString(c.code)
		if err != nil {
			t.Fatal(err)
		}
		name := func(target uint64) string { return fmt.Sprintf("<%x>", target) }
		size, text := disassemble(decode.ArchOf(elf.EM_X86_64), code, 0x1000, name)
		if size != c.size || text != c.text {
			t.Errorf("%s: got %d bytes as %q, want %d as %q", c.name, size, text, c.size, c.text)
		}
	}
}
