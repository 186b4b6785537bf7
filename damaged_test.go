package temper

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/testkit/testenv"
	"github.com/temper-opt/temper/internal/verify"
	"github.com/temper-opt/temper/layout"
)

// skipIfShort is for the tests whose compilers and processes would make a short run take many seconds.
func skipIfShort(t testing.TB) {
	if testing.Short() {
		t.Skip("it builds and runs programs")
	}
}

// A victim is a program to damage. What is made of it is never run.
type victim struct {
	file   []byte
	ranges []elftest.Range
	chosen Selection
}

func (v *victim) read(t testing.TB, path string) *elfimage.Image {
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	img, err := elfimage.Parse(file)
	if err != nil {
		t.Fatal(err)
	}
	v.file = file
	return img
}

func nativeVictim(t testing.TB, flags ...string) (v victim) {
	skipIfShort(t)
	program := filepath.Join(t.TempDir(), "program")
	flags = append(flags, "-O2", "-Wl,-z,noseparate-code", "internal/verify/testdata/sample.cc", "-o", program)
	testenv.Output(t, testenv.Need(t, "g++"), flags...)
	img := v.read(t, program)
	code := elftest.Range{0, img.Segment(elf.PT_LOAD).Filesz}
	v.ranges = []elftest.Range{code, code, code, {img.Header.Shoff, uint64(len(img.Data))}, {0, uint64(len(img.Data))}}
	return v
}

func goVictim(t testing.TB) (v victim) {
	skipIfShort(t)
	program := filepath.Join(t.TempDir(), "program")
	const source = "./internal/verify/testdata/gosample"
	testenv.Output(t, testenv.Need(t, "go"), "build", "-ldflags=-s -w", "-o", program, source)
	img := v.read(t, program)
	m, err := gotables.Read(img)
	if err != nil {
		t.Fatal(err)
	}
	add := func(addr, size uint64) {
		offset, _ := img.Offset(addr, size)
		v.ranges = append(v.ranges, elftest.Range{offset, offset + size})
	}
	i := slices.IndexFunc(m.Funcs, func(f gotables.Func) bool { return m.Name(&f) == "main.measure" })
	record := m.Funcs[i].Record
	add(m.Addr, m.Fields().End-m.Addr)
	add(m.Table.Start, 72)
	add(m.Pointer(gotables.Index)+8*uint64(i), 16)
	add(m.Pointer(gotables.Records)+uint64(bytes.Index(m.Bytes(gotables.Records), record)), uint64(len(record)))
	add(m.Pointer(gotables.Values)+uint64(binary.LittleEndian.Uint32(record[16:])), 100)
	add(m.Funcs[i].Entry, m.Funcs[i].End-m.Funcs[i].Entry)
	v.chosen.Only = []string{"main.measure"}
	return v
}

// optimize rewrites and verifies a damaged copy at path, with memory in proportion to the file.
func (v *victim) optimize(t testing.TB, path string, edits []byte) (err error) {
	if err := os.WriteFile(path, elftest.Damage(v.file, v.ranges, edits), 0o600); err != nil {
		t.Fatal(err)
	}
	opts := Options{Output: path + ".out", All: true, Blocks: layout.BlocksShuffle, Selection: v.chosen}
	elftest.Within(t, v.memory(), func() { _, err = Optimize(t.Context(), path, opts, nil) })
	if err != nil && (len(edits) == 0 || strings.Contains(err.Error(), "\n")) {
		t.Errorf("want an error of one line, and only after damage: %v", err)
	}
	if _, ok := errors.AsType[*VerificationError](err); ok {
		t.Errorf("the edits %q led to a wrong rewrite, and only the checker stopped it: %v", edits, err)
	}
	return err
}

func (v *victim) memory() int { return 32<<20 + 32*len(v.file) }

// A damaged program is refused or rewritten. It never makes Temper panic, hang or write what fails verification.
func TestDamagedInputCausesNoPanic(t *testing.T) { tryDamage(t, nativeVictim(t), 500) }

func TestDamagedGoTablesCauseNoPanic(t *testing.T) { tryDamage(t, goVictim(t), 50) }

func tryDamage(t *testing.T, v victim, tries int) {
	path := filepath.Join(t.TempDir(), "program")
	random := rand.New(rand.NewPCG(7, 7))
	refused := 0
	for range tries {
		var edits []byte
		for range 1 + random.IntN(3) {
			edits = binary.LittleEndian.AppendUint32(edits, random.Uint32())
			values := []byte{0, 0x7f, 0x80, 0xff, 1, byte(random.Uint32())}
			edits = append(edits, values[random.IntN(len(values))])
		}
		if v.optimize(t, path, edits) != nil {
			refused++
		}
	}
	if refused == 0 || refused == tries {
		t.Errorf("%d of %d files were refused", refused, tries)
	}
}

func TestMemoryDoesNotFollowAddresses(t *testing.T) {
	v := nativeVictim(t, "-no-pie", "-Wl,-Ttext-segment=0x70000000")
	if err := v.optimize(t, filepath.Join(t.TempDir(), "program"), nil); err != nil {
		t.Error(err)
	}
}

func FuzzOptimizeNative(f *testing.F) { fuzzOptimize(f, nativeVictim(f)) }

func FuzzOptimizeGo(f *testing.F) { fuzzOptimize(f, goVictim(f)) }

func fuzzOptimize(f *testing.F, v victim) {
	path := filepath.Join(f.TempDir(), "program")
	elftest.AddEdits(f, v.ranges)
	f.Fuzz(func(t *testing.T, edits []byte) { _ = v.optimize(t, path, edits) })
}

// FuzzVerify damages a counting copy, and checks it against the whole original.
func FuzzVerify(f *testing.F) {
	v, path := nativeVictim(f, "-no-pie"), filepath.Join(f.TempDir(), "program")
	if err := os.WriteFile(path, v.file, 0o600); err != nil {
		f.Fatal(err)
	}
	before, err := elfimage.Parse(v.file)
	if err != nil {
		f.Fatal(err)
	}
	opts := InstrumentOptions{Output: path + ".counting", Counts: "counts", RelativeCounts: true}
	if _, err := Instrument(f.Context(), path, opts, nil); err != nil {
		f.Fatal(err)
	}
	file, err := os.ReadFile(opts.Output)
	if err != nil {
		f.Fatal(err)
	}
	whole, err := elfimage.Parse(file)
	if err != nil {
		f.Fatal(err)
	}
	ranges := []elftest.Range{{0, 1024}, {whole.Header.Shoff, uint64(len(file))}}
	for _, s := range whole.Sections {
		if s.InFile() && (strings.HasPrefix(s.Name, ".temper") || s.Addr > before.End()) {
			ranges = append(ranges, elftest.Range{s.Off, s.Off + s.Size})
		}
	}
	elftest.AddEdits(f, ranges)
	f.Fuzz(func(t *testing.T, edits []byte) {
		elftest.Within(t, v.memory(), func() {
			after, err := elfimage.Parse(elftest.Damage(file, ranges, edits))
			if err == nil {
				_, err = verify.Check(t.Context(), parallel.NewBudget(1), before, after)
			}
			if err != nil && len(edits) == 0 {
				t.Error(err)
			}
		})
	})
}
