// Package sample builds small programs from assembly, for the tests of single passes.
package sample

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// prelude defines the macros "function NAME" and "end NAME", which give a function its symbol and its FDE.
const prelude = `
.macro function name
	.text
	.p2align 4
	.type \name, @function
\name:
	.cfi_startproc
.endm
.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm
	.section .note.GNU-stack, "", @progbits
`

// entryPoint only traps, by the instruction that is filled in. A test that runs its sample names another with -Wl,-e.
const entryPoint = `
	.globl _start
function _start
	%s
end _start
`

// Program is a sample that has been linked and surveyed.
type Program struct {
	*lift.Program
	Path string

	t      testing.TB
	labels map[string]uint64
}

// Assemble links x86-64 assembly in AT&T syntax into a position-independent program with no libraries, and surveys it.
// Further flags for the compiler, such as -no-pie, come last. A function is written as:
//
//	function twice
//		lea (%rdi,%rdi), %rax
//		ret
//	end twice
func Assemble(t testing.TB, source string, flags ...string) *Program {
	t.Helper()
	return Open(t, Link(t, testenv.X86, source, flags...))
}

// AssembleAArch64 is [Assemble] for AArch64, with the extensions up to Armv9.3.
func AssembleAArch64(t testing.TB, source string, flags ...string) *Program {
	t.Helper()
	return Open(t, Link(t, testenv.AArch64, source, flags...))
}

// Link links a sample as [Assemble] does, and returns its path. [testenv.Command] runs it.
func Link(t testing.TB, machine testenv.Machine, source string, flags ...string) string {
	t.Helper()
	start := fmt.Sprintf(entryPoint, "ud2")
	if machine == testenv.AArch64 {
		start = "\t.arch armv9.3-a+memtag+sme+crypto+sha3+sm4+tme" + fmt.Sprintf(entryPoint, "udf #0")
	}
	path := filepath.Join(t.TempDir(), "sample")
	if err := os.WriteFile(path+".s", []byte(prelude+start+source+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	arguments := append([]string{"-nostdlib", "-pie", "-o", path, path + ".s"}, flags...)
	testenv.Output(t, machine.Tool(t, "gcc"), arguments...)
	return path
}

// Open surveys a program that has been linked already.
func Open(t testing.TB, path string) *Program {
	t.Helper()
	img, err := elfimage.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(img.Close)
	program, err := lift.Survey(t.Context(), parallel.NewBudget(1), img)
	if err != nil {
		t.Fatal(err)
	}
	labels := map[string]uint64{}
	for _, symbol := range img.Symbols {
		labels[symbol.Name] = symbol.Value
	}
	return &Program{Program: program, Path: path, t: t, labels: labels}
}

// Addr returns the address of a label.
func (p *Program) Addr(label string) uint64 {
	p.t.Helper()
	addr, ok := p.labels[label]
	if !ok {
		p.t.Fatalf("the sample has no label %s", label)
	}
	return addr
}

// Function returns the function that holds a label.
func (p *Program) Function(label string) *lift.Function {
	p.t.Helper()
	f := p.FunctionAt(p.Addr(label))
	if f == nil {
		p.t.Fatalf("the label %s is in no function", label)
	}
	return f
}

// Graph lifts the function that holds a label.
func (p *Program) Graph(label string, purpose lift.Purpose) *lift.Graph {
	p.t.Helper()
	f := p.Function(label)
	if f.Skip != lift.Eligible {
		p.t.Fatalf("%s is skipped: %s", label, f.Skip)
	}
	graphs, err := p.Graphs(p.t.Context(), []*lift.Function{f}, purpose)
	if err != nil {
		p.t.Fatal(err)
	}
	return graphs[0]
}

// Block returns the block of g that holds a label.
func (p *Program) Block(g *lift.Graph, label string) int32 {
	p.t.Helper()
	block, holds := g.BlockAtOrAfter(p.Addr(label))
	if !holds {
		p.t.Fatalf("the label %s is in no block", label)
	}
	return block
}

// Edge returns the first edge of g between the blocks that hold two labels.
func (p *Program) Edge(g *lift.Graph, from, to string) int32 {
	p.t.Helper()
	target := p.Block(g, to)
	for edge, end := g.Out(p.Block(g, from)); edge < end; edge++ {
		if g.Edges[edge].To == target {
			return edge
		}
	}
	p.t.Fatalf("no edge leads from %s to %s", from, to)
	return -1
}
