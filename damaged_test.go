package temper

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/gotables"
	"github.com/temper-opt/temper/internal/testenv"
	"github.com/temper-opt/temper/layout"
)

// A damaged program is refused or rewritten. It never makes Temper panic or hang.
func TestDamagedInputCausesNoPanic(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	program := filepath.Join(dir, "program")
	testenv.Output(t, testenv.Need(t, "g++"), "-O2", "-Wl,-z,noseparate-code", "internal/verify/testdata/sample.cc", "-o", program)
	tryDamage(t, program, 1500, Selection{}, func(img *elfimage.Image) [][2]uint64 {
		code := [2]uint64{0, img.Segment(elf.PT_LOAD).Filesz}
		return [][2]uint64{code, code, code, {img.Header.Shoff, uint64(len(img.Data))}}
	})
}

func TestDamagedGoTablesCauseNoPanic(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "program")
	testenv.Output(t, testenv.Need(t, "go"), "build", "-ldflags=-s -w", "-o", program, "./internal/verify/testdata/gosample")
	tryDamage(t, program, 150, Selection{Only: []string{"main.measure"}}, func(img *elfimage.Image) (parts [][2]uint64) {
		m, err := gotables.Read(img)
		if err != nil {
			t.Fatal(err)
		}
		add := func(addr, size uint64) {
			offset, _ := img.Offset(addr, size)
			parts = append(parts, [2]uint64{offset, offset + size})
		}
		i := slices.IndexFunc(m.Funcs, func(f gotables.Func) bool { return m.Name(&f) == "main.measure" })
		record := m.Funcs[i].Record
		add(m.Addr, m.Fields().End-m.Addr)
		add(m.Table.Start, 72)
		add(m.Pointer(gotables.Index)+8*uint64(i), 16)
		add(m.Pointer(gotables.Records)+uint64(bytes.Index(m.Bytes(gotables.Records), record)), uint64(len(record)))
		add(m.Pointer(gotables.Values)+uint64(binary.LittleEndian.Uint32(record[16:])), 100)
		return parts
	})
}

// tryDamage changes a few bytes in some of the ranges of the file that parts gives, and rewrites the result.
func tryDamage(t *testing.T, program string, tries int, s Selection, parts func(*elfimage.Image) [][2]uint64) {
	whole, err := os.ReadFile(program)
	if err != nil {
		t.Fatal(err)
	}
	img, err := elfimage.Parse(whole)
	if err != nil {
		t.Fatal(err)
	}
	ranges, random, refused := parts(img), rand.New(rand.NewPCG(7, 7)), 0
	for range tries {
		file := slices.Clone(whole)
		for range 1 + random.IntN(3) {
			part := ranges[random.IntN(len(ranges))]
			at := part[0] + random.Uint64N(part[1]-part[0])
			file[at] = []byte{0, 0x7f, 0x80, 0xff, file[at] + 1, byte(random.Uint32())}[random.IntN(6)]
		}
		if err := os.WriteFile(program, file, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Optimize(t.Context(), program, Options{Output: program + ".out", All: true, Blocks: layout.BlocksShuffle, Selection: s}, nil); err != nil {
			if refused++; strings.Contains(err.Error(), "\n") {
				t.Errorf("the error has several lines: %v", err)
			}
		}
	}
	if refused == 0 || refused == tries {
		t.Errorf("%d of %d files were refused", refused, tries)
	}
}
