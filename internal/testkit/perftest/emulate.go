package perftest

import (
	"bufio"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// A Run is the address of each instruction that a program ran, in order.
type Run struct {
	// BuildID is what its recordings give as the program's.
	BuildID []byte

	path  string
	image *elfimage.Image
	steps []uint64
}

// Emulate runs a static program at a fixed address, of either architecture, one instruction at a time under QEMU.
// The program must have one thread, and get no signal.
func Emulate(t testing.TB, path string, args ...string) *Run {
	t.Helper()
	img, err := elfimage.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(img.Close)
	emulator := "qemu-x86_64-static"
	if img.Arch.Machine == elf.EM_AARCH64 {
		emulator = "qemu-aarch64-static"
	}
	log := filepath.Join(t.TempDir(), "log")
	// With no environment and one name, the C library's start takes the same steps each time.
	words := []string{"-i", testenv.Need(t, emulator), "-0", "program", "-singlestep", "-d", "exec,nochain", "-D", log}
	testenv.Output(t, "env", slices.Concat(words, []string{path}, args)...)
	id, _ := img.BuildID()
	return &Run{BuildID: id, path: path, image: img, steps: readSteps(t, log)}
}

// readSteps reads lines such as "Trace 0: 0x7f3c00000100 [00000000/0000000000400580/00000001/00000201] _start".
func readSteps(t testing.TB, log string) (steps []uint64) {
	file, err := os.Open(log)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close() //nolint:errcheck // only read
	for lines := bufio.NewScanner(file); lines.Scan(); {
		_, rest, _ := strings.Cut(lines.Text(), "/")
		field, _, _ := strings.Cut(rest, "/")
		pc, err := strconv.ParseUint(field, 16, 64)
		if err != nil {
			t.Fatalf("the emulator logged %q", lines.Text())
		}
		steps = append(steps, pc)
	}
	return steps
}

// Samples returns a recording of every so many instructions.
func (r *Run) Samples(period int) *File {
	f := r.start(0)
	for i := 0; i < len(r.steps); i += period {
		f.Sample(Sample{PID: 1, Time: uint64(3 + i), IP: r.steps[i]})
	}
	return f
}

// Branches returns a recording in which each taken branch is in one sample.
func (r *Run) Branches() *File {
	const depth = 32
	f := r.start(unix.PERF_SAMPLE_BRANCH_STACK)
	var stack []Branch
	var in decode.Inst
	for i, to := range r.steps[1:] {
		from := r.steps[i]
		if in.Decode(r.image.Arch, r.image.From(from)) && isTaken(in.Flow, to != from+uint64(in.Len)) {
			stack = slices.Insert(stack, 0, Branch{from, to})
		}
		if len(stack) == depth || i == len(r.steps)-2 {
			f.Sample(Sample{PID: 1, Time: uint64(3 + i), IP: to, Branches: stack})
			stack = nil
		}
	}
	return f
}

func (r *Run) start(fields uint64) *File {
	f := New(Cycles(fields))
	f.BuildIDs[r.path] = r.BuildID
	f.Exec(1, 1, filepath.Base(r.path))
	for _, s := range r.image.Segments {
		if elf.ProgType(s.Type) == elf.PT_LOAD && elf.ProgFlag(s.Flags)&elf.PF_X != 0 {
			f.Map(2, perfdata.Mapping{PID: 1, Start: s.Vaddr, Size: s.Memsz, Offset: s.Off, Path: r.path})
		}
	}
	return f
}
