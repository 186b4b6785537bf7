package verify_test

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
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
		options := temper.InstrumentOptions{Output: rewritten, Counts: rewritten + ".counts", Selection: s}
		_, err = temper.Instrument(t.Context(), program, options, nil)
	} else {
		options := temper.Options{Output: rewritten, All: true, Blocks: layout.BlocksShuffle, Selection: s}
		_, err = temper.Optimize(t.Context(), program, options, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	p := &pair{T: t, before: must(elfimage.Open(program)), after: must(elfimage.Open(rewritten))}
	t.Cleanup(p.before.Close)
	t.Cleanup(p.after.Close)
	p.origins = must(origin.Decode(p.after.Content(p.after.Section(origin.Section))))
	p.frames = must(unwind.Read(p.after))
	p.output = testenv.Output(t, program)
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

func (p *pair) flip(addr, bit uint64) corruption {
	return p.at(addr, func(b []byte) { b[0] ^= 1 << bit })
}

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
	decode.Inst
	addr uint64
	kind origin.Kind
}

func (in instruction) last() uint64 { return in.addr + uint64(in.Len) - 1 }

func (p *pair) instructions() (all []instruction) {
	for i, span := range p.origins.Spans {
		for addr := uint64(span.New); span.Kind != origin.Gap && addr < uint64(p.origins.Spans[i+1].New); {
			in := instruction{addr: addr, kind: span.Kind}
			in.Decode(p.after.Arch, p.after.From(addr))
			all = append(all, in)
			addr += uint64(in.Len)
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

// findInserted returns the first inserted instruction that has an operation.
func (p *pair) findInserted(op isa.Op) instruction {
	p.Helper()
	return p.find(func(in instruction) bool { return in.kind == origin.Inserted && in.Operation().Op == op })
}

func (p *pair) symbol(name string) uint64 {
	i := slices.IndexFunc(p.before.Symbols, func(s elfimage.Symbol) bool { return s.Name == name })
	return p.before.Symbols[i].Value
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

func (p *pair) mustRunAsBefore(file []byte, change string) {
	path := filepath.Join(p.TempDir(), "changed")
	ctx, cancel := context.WithTimeout(p.Context(), time.Minute)
	defer cancel()
	testenv.WriteProgram(p, path, file)
	words := testenv.CommandLine(p, path)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Stderr = os.Stderr
	if got, err := cmd.Output(); err != nil || string(got) != p.output {
		p.Errorf("%s passes, but breaks the program: %v", change, err)
	}
}

// oldStart returns the start of the original's FDE that a new instruction comes from.
func (p *pair) oldStart(in instruction) uint64 {
	span := p.origins.Spans[p.origins.Find(in.addr)]
	return p.frames.FDEs[p.frames.Find(span.Described())].Start
}

func (p *pair) executableStack() corruption {
	return p.segment(elf.PT_GNU_STACK, func(s *elf.Prog64) { s.Flags |= uint32(elf.PF_X) })
}

// wantViolation checks that a corruption, which the message names by what, is a violation of one kind.
func (p *pair) wantViolation(what string, c corruption, want verify.Kind) {
	p.Helper()
	_, err := p.check(c)
	if v, ok := errors.AsType[*verify.Violation](err); !ok || v.Kind != want {
		p.Errorf("changing %s gives %v, want a wrong %s", what, err, want)
	}
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds a program of its own")
	}
}
