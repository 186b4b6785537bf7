package main

import (
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/internal/testkit/sample"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestCountsAKnownProgram(t *testing.T) {
	testenv.SkipIfShort(t)
	program, err := harness.RealPath(sample.Link(t, testenv.AArch64, `
	.p2align 6
	.globl begin
begin:
	mov x1, #1000
	adr x2, 3f
1:	tbz x1, #0, 2f // taken 500 times
	bl leaf
2:	br x2          // 1,000, although it leads to the next instruction
3:	subs x1, x1, #1
	b.ne 1b        // 999
	cbnz x1, 1b
	b finish       // 1
leaf:
	ret
	.p2align 7
finish:
	mov x0, #0
	mov x8, #93
	svc #0
`, "-static", "-no-pie", "-Wl,-e,begin"))
	if err != nil {
		t.Fatal(err)
	}
	plugin, err := buildPlugin(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	count := func(file string) (figures, error) {
		trace := filepath.Join(t.TempDir(), "trace")
		testenv.Output(t, testenv.Need(t, emulator), "-plugin", plugin+",of="+file+",out="+trace, program)
		return readTrace(trace)
	}
	want := figures{instructions: 5007, taken: 2500, callsAndReturns: 1000, lines: 2, busyLines: 1}
	if got, err := count(program); err != nil || got != want {
		t.Errorf("counted %+v, %v; want %+v", got, err, want)
	}
	if got, err := count(plugin); err == nil {
		t.Errorf("counted %+v in a file that the program never ran", got)
	}
}
