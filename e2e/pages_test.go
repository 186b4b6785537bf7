package e2e

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// checkRunsWithPages runs a file in an emulator that gives it pages of each size up to the largest.
func checkRunsWithPages(t *testing.T, p *program, path string, largest uint64) {
	t.Helper()
	emulator := testenv.Need(t, "qemu-aarch64-static")
	for size := uint64(pageSize); size <= largest; size *= 4 {
		got := observe(t, nil, emulator,
			"-cpu", "max", "-L", testenv.AArch64Root, "-p", strconv.FormatUint(size, 10), path, unseenArgument)
		checkSameBehaviour(t, fmt.Sprintf("%d KiB", size>>10), got, p.unseen)
	}
	// The emulator may forgive what a kernel does not.
	var end uint64
	for _, load := range openImage(t, path).segments(elf.PT_LOAD) {
		if (load.Vaddr-load.Off)%largest != 0 || load.Vaddr&^(largest-1) < end {
			t.Errorf("the segment at %#x cannot be mapped with pages of %#x bytes", load.Vaddr, largest)
		}
		end = load.Vaddr + load.Memsz
	}
}

func TestAArch64OutputLoadsWithItsOriginalsPages(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		source, build string
		page          uint64
		want          place
	}{
		{"own_headers.c", "gcc nopie bfd", 16 << 10, afterHeader},
		{"own_headers.c", "clang-22 static lld", 64 << 10, afterHeader},
		{"relative_note.c", "clang-22 pie lld", 64 << 10, oldSegment},
		{"relative_note.c", "gcc pie bfd", 64 << 10, newSegment},
	} {
		build := fmt.Sprintf("%s aarch64 -O2 -Wl,-z,max-page-size=%d", c.build, c.page)
		t.Run(c.source+" "+build, func(t *testing.T) {
			t.Parallel()
			p := buildProgram(t, newConfig("programs/"+c.source, build))
			var only []string
			if strings.Contains(c.build, "static") { // all of libc takes long, and changes nothing here
				only = []string{"--only=main"}
			}
			counted := filepath.Join(p.rewrite(t, mode{kind: counting}, only...), executableName)
			checkRunsWithPages(t, p, counted, c.page)

			dir := p.rewrite(t, mode{kind: shuffled, seed: 1}, only...)
			output := filepath.Join(dir, executableName)
			checkRunsWithPages(t, p, output, c.page)
			if got := placeOfHeaders(t, p.executable(), output); got != c.want {
				t.Errorf("the program headers are %s, want them %s", got, c.want)
			}
			for _, command := range []string{"aarch64-linux-gnu-strip", "llvm-strip-22", "eu-strip"} {
				t.Run(command, func(t *testing.T) { checkStrippedLoads(t, p, command, dir, c.page) })
			}
		})
	}
}

func checkStrippedLoads(t *testing.T, p *program, command, dir string, page uint64) {
	results, complaint := edit(t, command, p, dir)
	if complaint != (outcome{}) {
		t.Errorf("status %d\n%s", complaint.status, complaint.stderr)
	}
	checkRunsWithPages(t, p, filepath.Join(results, executableName), page)
	for _, mod := range p.modules {
		temper(t, nil, "verify", mod.path, filepath.Join(results, mod.name))
	}
}

func TestAArch64ProgramIsEditedByPatchelfBeforeAndAfter(t *testing.T) {
	t.Parallel()
	runPath := "--set-rpath " + strings.Repeat("/folder", 700)
	p := patched(t, compile(t, newConfig("programs/exceptions.cc", "g++ aarch64 -O2 pie")), "patchelf", runPath)
	dir := p.rewrite(t, mode{kind: shuffled, seed: 1})
	checkRunsWithPages(t, p, filepath.Join(dir, executableName), 64<<10)
	results, _ := edit(t, "patchelf "+runPath+"/longer", p, dir)
	checkRunsWithPages(t, p, filepath.Join(results, executableName), 64<<10)
}

func TestLargePagesTakeNoRoomInTheFile(t *testing.T) {
	t.Parallel()
	p := compile(t, newConfig("programs/own_headers.c", "clang-22 aarch64 -O2 pie lld strip"))
	output := filepath.Join(p.rewrite(t, mode{kind: shuffled, seed: 1}), executableName)
	if growth := len(readFile(t, output)) - len(readFile(t, p.executable())); growth > 4*pageSize {
		t.Errorf("the file grows by %d bytes", growth)
	}
}

func TestNewCodeHasMappingSymbols(t *testing.T) {
	t.Parallel()
	p := compile(t, newConfig("programs/own_headers.c", "gcc aarch64 -O2 pie"))
	output := openImage(t, filepath.Join(p.rewrite(t, mode{kind: counting}), executableName))
	symbols, err := output.Symbols()
	must(t, err)
	for _, name := range []string{".temper.hook", ".temper.hot"} {
		start := output.Section(name).Addr
		marksIt := func(s elf.Symbol) bool {
			return s.Name == "$x" && s.Value == start && output.Sections[s.Section].Name == name
		}
		if !slices.ContainsFunc(symbols, marksIt) {
			t.Errorf("no symbol says that %s is code", name)
		}
	}
}

// Each change keeps the file good for pages of 4 KiB.
func TestCheckerKnowsTheOriginalsLargestPages(t *testing.T) {
	t.Parallel()
	p := compile(t, newConfig("programs/own_headers.c", "clang-22 aarch64 -O2 pie lld"))
	output := filepath.Join(p.rewrite(t, mode{kind: shuffled, seed: 1}), executableName)
	img, err := elfimage.Parse(readFile(t, output))
	must(t, err)
	code := slices.IndexFunc(img.Segments, func(s elf.Prog64) bool {
		return img.Section(origin.HotSection).Addr-s.Vaddr < s.Memsz
	})
	last := img.Segments[code+1]
	for want, change := range map[string]func(s *elf.Prog64){
		"shares a page": func(s *elf.Prog64) {
			grown := last.Vaddr&^(64<<10-1) + 4 - s.Vaddr
			s.Filesz, s.Memsz = grown, grown
		},
		"cannot be mapped": func(s *elf.Prog64) {
			s.Align = pageSize
			s.Off += 9 * pageSize
		},
	} {
		file, segments := append(readFile(t, output), make([]byte, 128<<10)...), slices.Clone(img.Segments)
		change(&segments[code])
		moveCode(t, file, img, img.Segments[code], segments[code].Off)
		_, err := binary.Encode(file[img.Header.Phoff:], binary.LittleEndian, segments)
		must(t, err)
		path := tempFile(t, executableName)
		testenv.WriteProgram(t, path, file)
		if got := tryTemper(t, nil, "verify", p.executable(), path); !strings.Contains(got.stderr, want) {
			t.Errorf("want %q, got status %d\n%s", want, got.status, got.stderr)
		}
	}
}

// moveCode gives the bytes and the sections of a segment another offset in the file.
func moveCode(t *testing.T, file []byte, img *elfimage.Image, from elf.Prog64, to uint64) {
	t.Helper()
	copy(file[to:], img.Data[from.Off:][:from.Filesz])
	for i, s := range img.Sections {
		if s.Loaded() && s.Addr-from.Vaddr < from.Memsz {
			s.Off += to - from.Off
			_, err := binary.Encode(file[img.Header.Shoff+uint64(i)*64:], binary.LittleEndian, s.Section64)
			must(t, err)
		}
	}
}
