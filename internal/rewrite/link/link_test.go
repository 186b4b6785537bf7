package link_test

import (
	"os/exec"
	"reflect"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/rewrite/link"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target/amd64"
	"github.com/temper-opt/temper/internal/testkit/sample"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// source exits with what callee returns. start is its entry point.
const source = `
	.globl start
function start
	call stays
	mov %eax, %edi
	mov $60, %eax
	syscall
	ud2
end start
function stays
old_call:
	call callee
	call caller
	ret
end stays
function caller
	call callee
	ret
end caller
function callee
	mov $42, %eax
	ret
end callee`

// copyWhole copies functions that have one block.
func copyWhole(p *sample.Program, names ...string) (copies []*emit.Copy) {
	scheduler, assembler := plan.NewScheduler(p.Program), emit.NewAssembler(p.Program, amd64.Target{}, emit.AnyExtent)
	for _, name := range names {
		whole := &plan.Plan{Graph: p.Graph(name, lift.ForLayout), Hot: []int{0}}
		copies = append(copies, assembler.Assemble(scheduler.Next(whole)))
	}
	return copies
}

func exitCode(program string) int {
	cmd := exec.Command(program)
	_ = cmd.Run() // a program that does not start has the code -1
	return cmd.ProcessState.ExitCode()
}

func linked(t *testing.T, p *sample.Program, copies []*emit.Copy) *elfimage.Image {
	t.Helper()
	file, _, err := link.File(t.Context(), link.Input{Program: p.Program, Target: amd64.Target{}, Copies: copies})
	if err != nil {
		t.Fatal(err)
	}
	output := p.Path + ".linked"
	testenv.WriteProgram(t, output, file)
	if got, want := exitCode(output), exitCode(p.Path); got != want || want != 42 {
		t.Errorf("the output exits with %d and the original with %d, want 42", got, want)
	}
	img, err := elfimage.Parse(file)
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func TestEveryWayToAFunctionLeadsToItsCopy(t *testing.T) {
	p := sample.Assemble(t, source, "-Wl,-e,start")
	img := linked(t, p, copyWhole(p, "callee", "caller"))
	callee := img.Section(origin.HotSection).Addr
	caller := callee + 16
	for way, at := range map[string]uint64{
		"the old entry": p.Addr("callee"), "an old call": p.Addr("old_call"), "a copied call": caller,
	} {
		var in decode.Inst
		if !in.Decode(img.Arch, img.From(at)) || !in.Flow.Direct() || in.Target(at) != callee {
			t.Errorf("%s leads to %#x, want %#x", way, in.Target(at), callee)
		}
	}
	hasSymbol := slices.ContainsFunc(img.Symbols, func(s elfimage.Symbol) bool {
		return s.Name == "caller" && s.Value == caller
	})
	if !hasSymbol {
		t.Error("the copy of caller has no symbol")
	}
}

func TestLinkingLeavesTheCopiesAsTheyWere(t *testing.T) {
	p := sample.Assemble(t, source, "-Wl,-e,start")
	copies := copyWhole(p, "callee", "caller")
	linked(t, p, copies)
	if !reflect.DeepEqual(copies, copyWhole(p, "callee", "caller")) {
		t.Error("the copies have changed")
	}
}
