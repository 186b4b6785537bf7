package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/temper-opt/temper/internal/object/origin"
)

// A step is what unwinding gives at one instruction: its address, and then the return addresses.
type step []uint64

// stepsOf has a build of frames.c step through itself. Unwinding must always restore the same registers to main.
func stepsOf(t *testing.T, path string) (steps []step) {
	t.Helper()
	got, base := run(t, nil, path, unseenArgument, "steps"), openImage(t, path).base()
	if got.status != 0 {
		t.Fatalf("the stepped run ends with status %d\n%s", got.status, got.stderr)
	}
	var registers string
	for line := range strings.Lines(got.stdout) {
		fields := strings.Fields(line)
		if fields[0] != "step" {
			continue
		}
		if len(steps) == 0 {
			registers = fields[1]
		}
		if fields[1] != registers || registers == "0" {
			t.Fatalf("unwinding does not restore the registers of main at: %s", line)
		}
		var s step
		for _, field := range fields[2:] {
			offset, err := strconv.ParseUint(field, 16, 64)
			must(t, err)
			s = append(s, base+offset)
		}
		steps = append(steps, s)
	}
	return steps
}

// forEachSteppedRewrite calls check on several rewrites of frames.c, which together must have the wanted facts.
func forEachSteppedRewrite(
	t *testing.T, build string, wanted []callFact, check func(t *testing.T, p *program, output string),
) {
	t.Helper()
	t.Run(build, func(t *testing.T) {
		t.Parallel()
		p := buildProgram(t, newConfig("fixtures/frames.c", build))
		var rewrites []callFacts
		for _, m := range []mode{{kind: fromProfile}, {shuffled, 1}, {shuffled, 2}, {halved, 3}} {
			dir := p.rewrite(t, m)
			rewrites = append(rewrites, p.callFacts(t, dir))
			t.Run(m.String(), func(t *testing.T) { check(t, p, filepath.Join(dir, executableName)) })
		}
		united(rewrites).want(t, wanted...)
	})
}

func everyShapeOfCall() []callFact {
	return slices.Concat(
		factsOf(inlined, "middle>leaf", "last", "usual"),
		factsOf(promoted, "indirect", "indirect_last"),
		factsOf(leftByThunk, "outer"),
	)
}

func TestEveryInstructionUnwindsAsInTheOriginal(t *testing.T) {
	t.Parallel()
	const framePointers = " -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer"
	for build, more := range map[string][]callFact{
		"gcc -O2 pie":                       factsOf(leftByCall, "outer"),
		"gcc -O2 nopie" + framePointers:     factsOf(inlined, "outer>middle>leaf"),
		"clang-22 -O2 nopie":                factsOf(leftByCall, "outer"),
		"clang-22 -O2 pie" + framePointers:  nil,
		"gcc -Os pie -fcf-protection strip": nil,
	} {
		forEachSteppedRewrite(t, build, append(everyShapeOfCall(), more...), checkStepsMatch)
	}
}

// The unwinder checks the signature of each return address, so a wrong row ends the program.
func TestEverySignedFrameUnwindsAsInTheOriginal(t *testing.T) {
	t.Parallel()
	wanted := slices.Concat(factsOf(inlined, "middle>leaf", "last"), factsOf(promoted, "indirect"))
	const withKeyB = "clang-22 aarch64 -O2 nopie -mbranch-protection=pac-ret+leaf+b-key"
	forEachSteppedRewrite(t, withKeyB, wanted, checkStepsMatch)
}

// checkStepsMatch wants each step of a rewrite to stand for one of the original, with the same calls below it.
// Those of copied instructions must also come in the original's order.
func checkStepsMatch(t *testing.T, p *program, output string) {
	original, origins := stepsOf(t, p.executable()), openImage(t, output).origins(t)
	var executed []uint64
	for _, s := range original {
		executed = append(executed, s[0])
	}
	slices.Sort(executed)
	var want []string
	for _, s := range original {
		want = append(want, instructionsOf(s, &origin.Map{}, executed))
	}
	rest := want
	for _, s := range stepsOf(t, output) {
		got, among := instructionsOf(s, origins, executed), want
		span, isNew := origins.Lookup(s[0])
		isInOrder := isNew && span.Kind == origin.Copied
		if isInOrder {
			among = rest
		}
		index := slices.Index(among, got)
		if index < 0 {
			t.Fatalf("the frames %#x stand for %s, which the original does not have at that point", s, got)
		}
		if isInOrder {
			rest = rest[index:]
		}
	}
	if len(rest) > len(want)/10 {
		t.Errorf("the rewrite leaves its copies after %d of %d steps", len(want)-len(rest), len(want))
	}
}

// instructionsOf lists the original's instructions that the frames of a step are at, out of those that it executes.
func instructionsOf(s step, origins *origin.Map, executed []uint64) string {
	var instructions []uint64
	for i, address := range s {
		if i > 0 {
			address-- // a return address lies behind its call
		}
		if rest, isThunkCall := origins.RestAt(address); isThunkCall {
			address = rest
		} else if span, isNew := origins.Lookup(address); isNew {
			address = span.DescribedAt(address)
		}
		index, found := slices.BinarySearch(executed, address)
		if !found && i > 0 && index > 0 {
			address = executed[index-1]
		}
		instructions = append(instructions, address)
	}
	return fmt.Sprintf("%#x", instructions)
}

// Few machines let a test switch a shadow stack on, so these tests keep one of their own.
func TestShadowStackStaysInStep(t *testing.T) {
	t.Parallel()
	const marked = " -fcf-protection -Wl,-z,shstk"
	wanted := []callFact{{inlined, "leaf"}, {inlined, "last"}, {promoted, "indirect"}, {leftByThunk, "outer"}}
	for _, build := range []string{"gcc -O2 pie" + marked, "clang-22 -O2 nopie -fno-omit-frame-pointer" + marked} {
		forEachSteppedRewrite(t, build, wanted, func(t *testing.T, _ *program, output string) {
			must(t, followShadowStack(t, output))
		})
	}
}

// Without the mark, inlined code makes calls. This shows that the simulation notices.
func TestUnmarkedProgramWouldUpsetAShadowStack(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("fixtures/frames.c", "gcc -O2 pie -fcf-protection=none"))
	must(t, followShadowStack(t, p.executable()))
	if followShadowStack(t, filepath.Join(p.rewrite(t, mode{shuffled, 1}), executableName)) == nil {
		t.Error("no unwinding passes an inlined frame")
	}
}

// followShadowStack wants each return to match its call. An unwinder pops one entry for each frame, so wherever an
// exception can start, which is not in inlined code, the frames must also be the entries.
func followShadowStack(t *testing.T, path string) error {
	t.Helper()
	file, origins := openImage(t, path), &origin.Map{}
	if file.Section(origin.Section) != nil {
		origins = file.origins(t)
	}
	var shadow []uint64 // the innermost first
	steps := stepsOf(t, path)
	for i, s := range steps[:len(steps)-1] {
		span, _ := origins.Lookup(s[0])
		isInlined := span.Context != origin.NoContext || span.Kind == origin.CallsThunk
		if !isInlined && !slices.Equal(s[1:], shadow) {
			return fmt.Errorf("at %#x, unwinding gives %#x and the shadow stack has %#x", s[0], s[1:], shadow)
		}
		switch in := file.instructionAt(t, s[0]); in.Op {
		case x86asm.CALL:
			shadow = slices.Insert(shadow, 0, s[0]+uint64(in.Len))
		case x86asm.RET:
			if to := steps[i+1][0]; len(shadow) == 0 || to != shadow[0] {
				return fmt.Errorf("%#x returns to %#x, and the shadow stack has %#x", s[0], to, shadow)
			}
			shadow = shadow[1:]
		}
	}
	return nil
}

// instructionAt gives no operation for what x86asm does not know, such as endbr64.
func (im image) instructionAt(t *testing.T, address uint64) x86asm.Inst {
	t.Helper()
	const longest = 15
	segment := im.segmentAt(address)
	in, _ := x86asm.Decode(im.bytesAt(t, address, min(longest, segment.Vaddr+segment.Filesz-address)), 64)
	return in
}
