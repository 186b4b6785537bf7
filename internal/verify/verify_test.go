package verify_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
	"github.com/temper-opt/temper/internal/testkit/testenv"
	"github.com/temper-opt/temper/internal/verify"
)

func TestEachKindOfCorruptionIsNamed(t *testing.T) {
	t.Parallel()
	p := newPair(t, false)
	const defineCFAOffset = 0x0e
	immediate := p.find(func(in instruction) bool { return in.kind == origin.Copied && in.ImmLen > 0 })
	operand := p.find(func(in instruction) bool { return in.kind == origin.Copied && in.PCRelative() })
	branch := p.find(func(in instruction) bool {
		return in.Flow == isa.Branch && (in.kind == origin.Copied || in.kind == origin.Recoded)
	})
	call := p.find(func(in instruction) bool { return in.Flow == isa.Call && in.kind == origin.Copied })
	imported := p.find(func(in instruction) bool { return in.kind == origin.Recoded && in.Flow == isa.IndirectCall })
	opening := p.find(func(in instruction) bool { return in.kind == origin.OpensFrame && in.PCRelative() })
	guard := p.findInserted(isa.CompareImm)
	framed := p.newFDE(func(fde *unwind.FDE) bool {
		return bytes.IndexByte(p.frames.Program(fde), defineCFAOffset) == 0
	})
	catching := p.newFDE(func(fde *unwind.FDE) bool { return fde.LSDA != 0 && len(must(p.frames.LSDA(fde)).Types) > 0 })
	_, oldID := p.before.BuildID()
	_, newID := p.after.BuildID()

	for name, c := range map[string]struct {
		corruption
		want verify.Kind
	}{
		"an immediate":       {p.add(immediate.last(), 1), verify.BadInstruction},
		"an operand address": {p.add(operand.addr+uint64(operand.Ref.At), 8), verify.BadOperand},
		"a condition":        {p.flip(branch.addr+uint64(branch.Ref.At)-1, 0), verify.BadBranch},
		"a callee":           {p.add(call.addr+1, 16), verify.BadBranch},
		"an import's slot":   {p.add(imported.addr+uint64(imported.Ref.At), 8), verify.BadBranch},
		"a return address":   {p.add(opening.addr+uint64(opening.Ref.At), 1), verify.BadFrame},
		"a table's entry": {p.at(p.after.Section(origin.TableSection).Addr, func(b []byte) {
			copy(b[:4], b[4:8])
		}), verify.BadTable},
		"a table's bound":    {p.add(guard.last(), 1), verify.BadTable},
		"an unwind row":      {p.add(p.inProgram(framed, 1), 8), verify.BadUnwind},
		"an FDE's length":    {p.add(p.frames.Address(framed)+12, 0xff), verify.BadUnwind},
		"an old unwind row":  {p.add(p.inProgram(&p.frames.FDEs[0], 0), 1), verify.BadUnwind},
		"the unwind index":   {p.add(p.after.Section(elfimage.FrameIndexSection).Addr+16, 4), verify.BadUnwind},
		"the landing pads":   {p.add(catching.LSDA+1, 1), verify.BadException},
		"a dropped LSDA":     {p.at(p.inProgram(catching, -4), func(b []byte) { clear(b[:4]) }), verify.BadException},
		"a patch's target":   {p.add(p.symbol("main")+1, 1), verify.BadPatch},
		"old code":           {p.add(p.symbol("_Z6choosei")+7, 1), verify.StrayChange},
		"code with no FDE":   {p.add(p.symbol("deregister_tm_clones")+3, 1), verify.StrayChange},
		"old data":           {p.add(p.before.Section(".rodata").Addr, 1), verify.StrayChange},
		"the interpreter":    {p.add(p.after.Section(".interp").Addr+1, 1), verify.StrayChange},
		"a dynamic entry":    {p.add(p.before.Section(".dynamic").Addr+8, 1), verify.BadHeader},
		"the build id":       {p.at(newID, func(b []byte) { copy(b[:20], p.before.From(oldID)) }), verify.BadHeader},
		"the entry point":    {func(file []byte) { file[24]++ }, verify.BadHeader},
		"the stack's rights": {p.executableStack(), verify.BadHeader},
		"RELRO":              {p.segment(elf.PT_GNU_RELRO, func(s *elf.Prog64) { s.Memsz = 0 }), verify.BadHeader},
	} {
		p.wantViolation(name, c.corruption, c.want)
	}
}

func TestCounterThatClobbersFlagsOrDataIsCaught(t *testing.T) {
	t.Parallel()
	p := newPair(t, true)
	counter := p.findInserted(isa.Increment)
	saving := p.find(func(in instruction) bool {
		return in.kind == origin.Inserted && in.Operation().Dst == p.after.Arch.StackPointer
	})
	for name, c := range map[string]corruption{
		"a counter in the program's data": p.at(counter.last()-3, func(b []byte) {
			binary.LittleEndian.PutUint32(b, uint32(p.symbol("total")-counter.last()-1))
		}),
		"a register saved in the red zone": p.add(saving.last(), 64),
		"flags that are not saved": p.at(saving.addr, func(b []byte) {
			increment := bytes.Clone(p.after.From(counter.addr)[:counter.Len])
			distance := counter.Target(counter.addr) - saving.addr - uint64(counter.Len)
			binary.LittleEndian.PutUint32(increment[counter.Ref.At:], uint32(distance))
			copy(b, increment)
		}),
	} {
		if _, err := p.check(c); err == nil {
			t.Errorf("%s passes", name)
		}
	}
}

func TestStrippedOutputStillVerifies(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	p := newPair(t, false)
	path := filepath.Join(t.TempDir(), "stripped")
	for _, strip := range []string{testenv.Need(t, "strip"), testenv.Need(t, "llvm-strip-22", "llvm-strip")} {
		if err := os.WriteFile(path, p.after.Data, 0o600); err != nil {
			t.Fatal(err)
		}
		testenv.Output(t, strip, path)
		stripped := must(elfimage.Open(path))
		if _, err := verify.Check(t.Context(), parallel.NewBudget(0), p.before, stripped); err != nil {
			t.Errorf("after %s: %v", strip, err)
		}
		p.mustRunAsBefore(stripped.Data, "stripping with "+strip)
		stripped.Close()
	}
}

func TestFilesThatCannotBeComparedAreNoViolation(t *testing.T) {
	t.Parallel()
	p := chainsPair(t)
	otherCode := bytes.Clone(p.before.Data)
	otherCode[p.before.Section(".text").Off]++
	otherMachine := must(elfimage.Parse(p.before.Data))
	otherMachine.Arch = &isa.Arch{Name: "SPARC", Machine: elf.EM_SPARCV9}

	for _, c := range []struct {
		before, after *elfimage.Image
		want          error
	}{
		{p.before, p.before, verify.ErrNoOriginMap},
		{must(elfimage.Parse(otherCode)), p.after, verify.ErrOtherBuild},
		{otherMachine, p.after, verify.ErrUnknownMachine},
	} {
		_, err := verify.Check(t.Context(), parallel.NewBudget(0), c.before, c.after)
		if _, isViolation := errors.AsType[*verify.Violation](err); isViolation || !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}
