package e2e

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// rawHeaders are the headers of a file, to be changed and written back.
type rawHeaders struct {
	file     elf.Header64
	segments []elf.Prog64
	sections []elf.Section64
	names    []string
}

func (h *rawHeaders) segment(kind elf.ProgType) *elf.Prog64 {
	return &h.segments[slices.IndexFunc(h.segments, func(p elf.Prog64) bool { return p.Type == uint32(kind) })]
}

func (h *rawHeaders) section(name string) *elf.Section64 {
	return &h.sections[slices.Index(h.names, name)]
}

// withHeaders returns a copy of p with changed headers, which must still run.
func withHeaders(t *testing.T, p *program, change func(*rawHeaders)) *program {
	t.Helper()
	file, im := readFile(t, p.executable()), openImage(t, p.executable())
	h := rawHeaders{segments: make([]elf.Prog64, len(im.Progs)), sections: make([]elf.Section64, len(im.Sections))}
	for _, s := range im.Sections {
		h.names = append(h.names, s.Name)
	}
	transfer := func(move func([]byte, binary.ByteOrder, any) (int, error)) {
		_, headerErr := move(file, binary.LittleEndian, &h.file)
		_, segmentsErr := move(file[h.file.Phoff:], binary.LittleEndian, h.segments)
		_, sectionsErr := move(file[h.file.Shoff:], binary.LittleEndian, h.sections)
		must(t, errors.Join(headerErr, segmentsErr, sectionsErr))
	}
	transfer(binary.Decode)
	change(&h)
	transfer(binary.Encode)
	result := programAt(tempFile(t, executableName))
	testenv.WriteProgram(t, result.executable(), file)
	return result.observeOriginal(t)
}

func TestOddHeadersThatRunAreTaken(t *testing.T) {
	t.Parallel()
	linked := compile(t, newConfig("programs/calls.c", "gcc -O2 pie bfd"))
	for name, change := range map[string]func(*rawHeaders){
		"executable PT_PHDR":        func(h *rawHeaders) { h.segment(elf.PT_PHDR).Flags |= uint32(elf.PF_X) },
		"note beyond the file":      func(h *rawHeaders) { h.segment(elf.PT_NOTE).Off = 1 << 30 },
		"stale dynamic offset":      func(h *rawHeaders) { h.segment(elf.PT_DYNAMIC).Off = 0 },
		"short dynamic segment":     func(h *rawHeaders) { h.segment(elf.PT_DYNAMIC).Filesz = 16 },
		"stale interpreter address": func(h *rawHeaders) { h.segment(elf.PT_INTERP).Vaddr += 8 },
		"unused header":             func(h *rawHeaders) { h.segment(elf.PT_NOTE).Type = uint32(elf.PT_NULL) },
		"empty segment":             func(h *rawHeaders) { *h.segment(elf.PT_NOTE) = emptyLoad(h) },
		"garbage in section 0": func(h *rawHeaders) {
			h.sections[0] = elf.Section64{Type: uint32(elf.SHT_DYNAMIC), Off: 1 << 30, Size: 9}
		},
		"link to no section":    func(h *rawHeaders) { h.section(".comment").Link = 999 },
		"odd alignment":         func(h *rawHeaders) { h.section(".rodata").Addralign = 24 },
		"nameless section":      func(h *rawHeaders) { h.section(".gnu.version").Name = 0 },
		"table with no section": func(h *rawHeaders) { *h.section(".gnu.hash") = elf.Section64{} },
		"overlapping sections":  func(h *rawHeaders) { h.section(".interp").Size += 16 },
		"section in no segment": func(h *rawHeaders) {
			s := h.section(".comment")
			s.Flags, s.Addr = uint64(elf.SHF_ALLOC), 1<<24
		},
		"table in a page's rest": func(h *rawHeaders) {
			p := h.segment(elf.PT_LOAD)
			p.Filesz, p.Memsz = p.Filesz-48, p.Memsz-48
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withHeaders(t, linked, change)
			for _, m := range []mode{{kind: shuffled, seed: 1}, {kind: counting}} {
				output := filepath.Join(p.rewrite(t, m), executableName)
				checkSameBehaviour(t, "unseen", observe(t, nil, output, unseenArgument), p.unseen)
			}
		})
	}
}

// emptyLoad returns a segment that loads nothing, at the end of the memory.
func emptyLoad(h *rawHeaders) elf.Prog64 {
	bss := h.section(".bss")
	end := (bss.Addr + bss.Size + pageSize - 1) &^ (pageSize - 1)
	return elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_W), Vaddr: end, Align: pageSize}
}

func TestProgramThatRunsIsNotCalledDamaged(t *testing.T) {
	t.Parallel()
	linked := compile(t, newConfig("programs/calls.c", "gcc -O2 pie bfd"))
	p := withHeaders(t, linked, func(h *rawHeaders) { h.section(".text").Off += 16 })
	checkRefusedFor(t, p, "section headers")
}

// more returns the compiler's arguments for further segments, and for further sections that are not loaded.
func more(t *testing.T, segments, sections int) []string {
	t.Helper()
	var source strings.Builder
	arguments := []string{tempFile(t, "more.s")}
	for i := range segments {
		fmt.Fprintf(&source, ".section loaded%d, \"a\"\n.byte 1\n", i)
		arguments = append(arguments, fmt.Sprintf("-Wl,--section-start=loaded%d=%#x", i, 1<<20+i*4*pageSize))
	}
	for i := range sections {
		fmt.Fprintf(&source, ".section unloaded%d, \"\"\n.byte 1\n", i)
	}
	source.WriteString(".section .note.GNU-stack, \"\"\n")
	must(t, os.WriteFile(arguments[0], []byte(source.String()), 0o600))
	return arguments
}

// linkWithMore builds a program whose library has more segments and sections than it would.
func linkWithMore(t *testing.T, segments, sections int) *program {
	t.Helper()
	c := newConfig("programs/library_exceptions.cc", "g++ -O2 pie bfd")
	c.library = partPath("library_exceptions.cc")
	p := compile(t, c)
	p.link(t, libraryName, append(more(t, segments, sections), c.library, "-DLIBRARY", "-Wl,-soname,"+libraryName))
	return p.observeOriginal(t)
}

func TestProgramIsNotGivenMoreHeadersThanFitInAPage(t *testing.T) {
	t.Parallel()
	const mostHeaders = 73
	c := newConfig("programs/calls.c", "gcc -O2 pie bfd")
	c.parts = more(t, mostHeaders-len(openImage(t, compile(t, c).executable()).Progs), 0)
	checkRefusedFor(t, compile(t, c), "more than 73")
}

func TestLimitsOnHeadersAreExact(t *testing.T) {
	t.Parallel()
	const mostSegments, mostSections = 256, 4096
	few := openImage(t, linkWithMore(t, 1, 0).modules[1].path)
	segments := mostSegments - len(few.Progs) + 1
	sections := mostSections - len(few.Sections) + 1 - segments

	p := linkWithMore(t, segments, sections)
	if im := openImage(t, p.modules[1].path); len(im.Progs) != mostSegments || len(im.Sections) != mostSections {
		t.Fatalf("the library has %d segments and %d sections", len(im.Progs), len(im.Sections))
	}
	m := mode{kind: shuffled, seed: 1}
	dir := p.rewrite(t, m)
	checkRuns(t, p, m, dir)
	temper(t, nil, "verify", p.modules[1].path, filepath.Join(dir, libraryName))

	for _, beyond := range []*program{linkWithMore(t, segments+1, sections-1), linkWithMore(t, segments, sections+1)} {
		got := tryTemper(t, nil, beyond.rewriteArguments(m, beyond.modules[1], t.TempDir())...)
		if got.status != 1 || !strings.Contains(got.stderr, "the limits are 256 and 4096") {
			t.Errorf("status %d\n%s", got.status, got.stderr)
		}
	}
}
