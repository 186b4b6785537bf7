package report

import (
	"cmp"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

func TestDisassembleAArch64(t *testing.T) {
	lines := []string{
		"add    x0, x1, #0x10", "ldr    x0, [x1, #16]", "stp    x29, x30, [sp, #-32]!", "ret",
		"bti    c", "bti    jc", "paciasp", "autibsp", "xpaclri", "retaa", "blraaz x3", "brab   x3, sp", "udf    #0x7",
		"ldaddal w1, w2, [x3]", "ldclrb w1, w2, [sp]", "stsetl x1, [x3]", "swpah  w1, wzr, [x3]", "casal  x1, x2, [x3]",
		"caspl  x0, x1, x2, x3, [x4]", "ldapr  x1, [x2]", ".inst  0x04a0e3e0", // SVE's cntw
	}
	referring := map[string]string{
		"b first": "b      <first>", "bl first": "bl     <first>", "b.lo first": "b.cc   <first>",
		"cbz w1, first": "cbz    w1, <first>", "tbnz x1, #40, first": "tbnz   x1, #40, <first>",
		"adr x1, first": "adr    x1, first", "ldr x1, first": "ldr    x1, first", "adrp x1, first": "adrp   x1, first",
	}
	sources := slices.Concat(lines, slices.Sorted(maps.Keys(referring)))
	p := sample.AssembleAArch64(t, ".p2align 12\nfunction first\n"+strings.Join(sources, "\n")+"\nend first")
	first := p.Addr("first")
	name := func(target uint64) string { return fmt.Sprintf("<%#x>", target) }
	for i, source := range sources {
		addr := first + 4*uint64(i)
		want := strings.ReplaceAll(cmp.Or(referring[source], source), "first", fmt.Sprintf("%#x", first))
		if size, text := disassemble(p.Arch, p.Image.From(addr), addr, name); size != 4 || text != want {
			t.Errorf("got %d bytes as %q, want %q", size, text, want)
		}
	}
	if size, text := disassemble(p.Arch, []byte{0, 0, 0, 2, 0}, 0, name); size != 4 || text != ".byte  00 00 00 02" {
		t.Errorf("got %d bytes as %q", size, text)
	}
}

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
