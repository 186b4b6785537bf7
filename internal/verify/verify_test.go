package verify_test

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
	"github.com/temper-opt/temper/internal/testkit/testenv"
	"github.com/temper-opt/temper/internal/verify"
	"github.com/temper-opt/temper/layout"
)

// pair is a program and a correct rewrite of it, which the tests corrupt.
type pair struct {
	*testing.T
	before, after *elfimage.Image
	origins       *origin.Map
	frames        *unwind.Frames
	output        string
}

func must[T *elfimage.Image | *origin.Map | *unwind.Frames | *unwind.LSDA | *gotables.Module](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newPair(t *testing.T, counting bool, flags ...string) *pair {
	t.Helper()
	program := filepath.Join(t.TempDir(), "sample")
	testenv.Output(t, testenv.Need(t, "g++"), append(flags, "-O2", "testdata/sample.cc", "-o", program)...)
	return rewrite(t, program, counting, temper.Selection{})
}

func rewrite(t *testing.T, program string, counting bool, s temper.Selection) *pair {
	t.Helper()
	rewritten := program + ".rewritten"
	var err error
	if counting {
		_, err = temper.Instrument(t.Context(), program, temper.InstrumentOptions{Output: rewritten, Counts: rewritten + ".counts", Selection: s}, nil)
	} else {
		_, err = temper.Optimize(t.Context(), program, temper.Options{Output: rewritten, All: true, Blocks: layout.BlocksShuffle, Selection: s}, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	p := &pair{T: t, before: must(elfimage.Open(program)), after: must(elfimage.Open(rewritten)), output: testenv.Output(t, program)}
	t.Cleanup(p.before.Close)
	t.Cleanup(p.after.Close)
	p.origins, p.frames = must(origin.Decode(p.after.Content(p.after.Section(origin.Section)))), must(unwind.Read(p.after))
	if got := testenv.Output(t, rewritten); got != p.output {
		t.Fatalf("the rewrite prints %q, want %q", got, p.output)
	}
	return p
}

// corruption changes a copy of the output.
type corruption func(file []byte)

func (p *pair) at(addr uint64, change func(b []byte)) corruption {
	offset, ok := p.after.Offset(addr, 1)
	if !ok {
		p.Fatalf("%#x is not in the file", addr)
	}
	return func(file []byte) { change(file[offset:]) }
}

func (p *pair) add(addr uint64, n byte) corruption { return p.at(addr, func(b []byte) { b[0] += n }) }

func (p *pair) check(c corruption) (file []byte, err error) {
	file = bytes.Clone(p.after.Data)
	c(file)
	img, err := elfimage.Parse(file)
	if err == nil {
		_, err = verify.Check(p.Context(), parallel.NewBudget(0), p.before, img)
	}
	return file, err
}

type instruction struct {
	isa.Inst
	addr uint64
	kind origin.Kind
}

func (in instruction) last() uint64 { return in.addr + uint64(in.Len) - 1 }

func (p *pair) instructions() (all []instruction) {
	for i, span := range p.origins.Spans {
		for addr := uint64(span.New); span.Kind != origin.Gap && addr < uint64(p.origins.Spans[i+1].New); {
			in := instruction{addr: addr, kind: span.Kind}
			in.Decode(p.after.Arch, p.after.From(addr))
			all, addr = append(all, in), addr+uint64(in.Len)
		}
	}
	return all
}

func (p *pair) find(match func(instruction) bool) instruction {
	p.Helper()
	all := p.instructions()
	i := slices.IndexFunc(all, match)
	if i < 0 {
		p.Fatal("the sample has no such instruction")
	}
	return all[i]
}

func (p *pair) symbol(name string) uint64 {
	return p.before.Symbols[slices.IndexFunc(p.before.Symbols, func(s elfimage.Symbol) bool { return s.Name == name })].Value
}

func (p *pair) newFDE(match func(*unwind.FDE) bool) *unwind.FDE {
	p.Helper()
	for i := range p.frames.FDEs {
		if fde := &p.frames.FDEs[i]; fde.Start >= p.before.End() && match(fde) {
			return fde
		}
	}
	p.Fatal("the sample has no such FDE")
	return nil
}

// inProgram returns the address of a byte of an FDE's call frame instructions.
func (p *pair) inProgram(fde *unwind.FDE, at int) uint64 {
	record := p.frames.Address(fde)
	return record + 4 + uint64(binary.LittleEndian.Uint32(p.after.From(record))) - uint64(len(p.frames.Program(fde))-at)
}

func (p *pair) segment(t elf.ProgType, change func(*elf.Prog64)) corruption {
	return func(file []byte) {
		segments := slices.Clone(p.after.Segments)
		change(&segments[slices.IndexFunc(segments, func(s elf.Prog64) bool { return elf.ProgType(s.Type) == t })])
		if _, err := binary.Encode(file[p.after.Header.Phoff:], binary.LittleEndian, segments); err != nil {
			p.Fatal(err)
		}
	}
}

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
	inlined := p.find(func(in instruction) bool { return in.kind == origin.Inlined && in.ImmLen > 0 })
	rest := p.find(func(in instruction) bool { return in.kind == origin.InlinedCold && in.Flow == isa.Call })
	guard := p.find(func(in instruction) bool { return in.kind == origin.Inserted && in.Operation().Op == isa.CompareImm })
	framed := p.newFDE(func(fde *unwind.FDE) bool { return bytes.IndexByte(p.frames.Program(fde), defineCFAOffset) == 0 })
	catching := p.newFDE(func(fde *unwind.FDE) bool { return fde.LSDA != 0 && len(must(p.frames.LSDA(fde)).Types) > 0 })
	_, oldID := p.before.BuildID()
	_, newID := p.after.BuildID()

	for name, c := range map[string]struct {
		corruption
		want verify.Kind
	}{
		"an immediate":       {p.add(immediate.last(), 1), verify.BadInstruction},
		"an operand address": {p.add(operand.addr+uint64(operand.Ref.At), 8), verify.BadOperand},
		"a condition":        {p.at(branch.addr+uint64(branch.Ref.At)-1, func(b []byte) { b[0] ^= 1 }), verify.BadBranch},
		"a callee":           {p.add(call.addr+1, 16), verify.BadBranch},
		"an import's slot":   {p.add(imported.addr+uint64(imported.Ref.At), 8), verify.BadBranch},
		"an inlined number":  {p.add(inlined.last(), 1), verify.BadInstruction},
		"an inlined exit":    {p.add(rest.addr+1, 1), verify.BadBranch},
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
		"the stack's rights": {p.segment(elf.PT_GNU_STACK, func(s *elf.Prog64) { s.Flags |= uint32(elf.PF_X) }), verify.BadHeader},
		"RELRO":              {p.segment(elf.PT_GNU_RELRO, func(s *elf.Prog64) { s.Memsz = 0 }), verify.BadHeader},
	} {
		_, err := p.check(c.corruption)
		if v := (*verify.Violation)(nil); !errors.As(err, &v) || v.Kind != c.want {
			t.Errorf("changing %s gives %v, want a wrong %s", name, err, c.want)
		}
	}
}

func TestCounterThatClobbersFlagsOrDataIsCaught(t *testing.T) {
	t.Parallel()
	p := newPair(t, true)
	counter := p.find(func(in instruction) bool { return in.kind == origin.Inserted && in.Operation().Op == isa.Increment })
	saving := p.find(func(in instruction) bool { return in.kind == origin.Inserted && in.Operation().Dst == amd64.RSP })
	for name, c := range map[string]corruption{
		"a counter in the program's data": p.at(counter.last()-3, func(b []byte) {
			binary.LittleEndian.PutUint32(b, uint32(p.symbol("total")-counter.last()-1))
		}),
		"a register saved in the red zone": p.add(saving.last(), 64),
		"flags that are not saved": p.at(saving.addr, func(b []byte) {
			increment := bytes.Clone(p.after.From(counter.addr)[:counter.Len])
			binary.LittleEndian.PutUint32(increment[3:], uint32(counter.Target(counter.addr)-saving.addr-uint64(counter.Len)))
			copy(b, increment)
		}),
	} {
		if _, err := p.check(c); err == nil {
			t.Errorf("%s passes", name)
		}
	}
}

// Whatever byte of the new code or tables changes, the checker refuses the file, or the program runs as before.
func TestNoChangedByteEscapes(t *testing.T) {
	t.Parallel()
	for name, counting := range map[string]bool{"-pie": false, "-no-pie": false, "-fcf-protection": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flags := []string{name}
			if name == "-no-pie" {
				flags = append(flags, "-fno-pie")
			}
			p := newPair(t, counting, flags...)
			var addrs []uint64
			for _, in := range p.instructions() {
				for i := range uint64(in.Len) {
					addrs = append(addrs, in.addr+i)
				}
			}
			for _, name := range []string{origin.TableSection, ".temper.except_table", elfimage.FrameSection, elfimage.FrameIndexSection} {
				for s, i := p.after.Section(name), uint64(0); i < s.Size; i++ {
					addrs = append(addrs, s.Addr+i)
				}
			}
			escaped := 0
			for _, addr := range addrs {
				if file, err := p.check(p.at(addr, func(b []byte) { b[0] ^= 1 << (addr % 8) })); err == nil {
					escaped++
					p.mustRunAsBefore(file, fmt.Sprintf("a change at %#x in %s", addr, p.after.SectionAt(addr).Name))
				}
			}
			t.Logf("%d of %d changes are harmless", escaped, len(addrs))
		})
	}
}

func (p *pair) mustRunAsBefore(file []byte, change string) {
	path := filepath.Join(p.TempDir(), "changed")
	ctx, cancel := context.WithTimeout(p.Context(), time.Minute)
	defer cancel()
	// The shell writes the program, so that no other goroutine's child can hold it open when it starts.
	cmd := exec.CommandContext(ctx, "sh", "-c", `cat >"$0" && chmod +x "$0" && exec "$0"`, path)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(file), os.Stderr
	if got, err := cmd.Output(); err != nil || string(got) != p.output {
		p.Errorf("%s passes, but breaks the program: %v", change, err)
	}
}

func TestStrippedOutputStillVerifies(t *testing.T) {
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
