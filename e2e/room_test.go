package e2e

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// A place is where an output has its program headers.
type place string

const (
	afterHeader place = "after the ELF header"
	oldSegment  place = "in an old segment"
	newSegment  place = "in a new segment"
)

// placeOfHeaders also wants them where Linux before 5.18 looks: as far from their offset as the first segment is.
func placeOfHeaders(t *testing.T, input, output string) place {
	t.Helper()
	file, im := readFile(t, output), openImage(t, output)
	var header elf.Header64
	_, err := binary.Decode(file, binary.LittleEndian, &header)
	must(t, err)
	address, size := im.base()+header.Phoff, uint64(header.Phnum)*uint64(header.Phentsize)
	if string(im.bytesAt(t, address, size)) != string(file[header.Phoff:][:size]) {
		t.Errorf("the program headers are not loaded at %#x", address)
	}
	loads := openImage(t, input).segments(elf.PT_LOAD)
	switch {
	case header.Phoff == uint64(header.Ehsize):
		return afterHeader
	case address < loads[len(loads)-1].Vaddr+loads[len(loads)-1].Memsz:
		return oldSegment
	}
	return newSegment
}

// withNewLinker replaces the word new-ld in a build by the flags that choose a GNU ld with --rosegment.
func withNewLinker(t *testing.T, build string) string {
	t.Helper()
	if !strings.Contains(build, "new-ld") {
		return build
	}
	dir := t.TempDir()
	must(t, os.Symlink(testenv.NeedTool(t, testenv.New, "ld"), filepath.Join(dir, "ld")))
	return strings.Replace(build, "new-ld", "-B"+dir+" -Wl,--sysroot=/", 1)
}

func TestRoomIsFoundForProgramHeaders(t *testing.T) {
	t.Parallel()
	const (
		rosegment = " new-ld -Wl,--rosegment"
		hugePages = " -Wl,-z,max-page-size=0x200000"
	)
	for _, c := range []struct {
		source, build string
		want          place
	}{
		{"own_headers.c", "gcc -O2 nopie" + rosegment, afterHeader},
		{"own_headers.c", "gcc -O2 static-pie" + rosegment, oldSegment},
		{"library_exceptions.cc", "g++ -O2 pie" + rosegment, oldSegment},
		{"packed_relocations.c", "gcc -O2 static-pie relr -Wl,--build-id=none" + rosegment, oldSegment},
		{"packed_relocations.c", "musl-gcc -O2 pie" + rosegment, oldSegment},
		{"relative_note.c", "gcc -O2 pie bfd", oldSegment},
		{"relative_note.c", "clang-22 -O2 pie lld -g", oldSegment},
		{"relative_note.c", "musl-gcc -O2 pie -Wl,-z,norelro", newSegment},
		{"relative_note.c", "gcc -O2 pie bfd -Wl,-z,norelro", newSegment},
		{"relative_note.c", "gcc -O2 static-pie bfd -Wl,-z,norelro", newSegment},
		{"own_headers.c", "clang-22 -O2 static lld" + hugePages, afterHeader},
		{"own_headers.c", "gcc -O2 static mold" + hugePages, afterHeader},
	} {
		t.Run(c.source+" "+c.build, func(t *testing.T) {
			t.Parallel()
			config := newConfig("programs/"+c.source, withNewLinker(t, c.build))
			if c.source == "library_exceptions.cc" {
				config.library = partPath(c.source)
			}
			p := buildProgram(t, config)
			checkRuns(t, p, mode{kind: counting}, p.rewrite(t, mode{kind: counting}))

			m := mode{kind: shuffled, seed: 1}
			dir := p.rewrite(t, m)
			checkRuns(t, p, m, dir)
			for _, mod := range p.modules {
				output := filepath.Join(dir, mod.name)
				checkSegments(t, openImage(t, mod.path), openImage(t, output))
				if got := placeOfHeaders(t, mod.path, output); got != c.want {
					t.Errorf("%s has its program headers %s, want them %s", mod.name, got, c.want)
				}
			}
			commands := strippers()
			if c.want == afterHeader {
				commands = append(commands, "old:strip")
			}
			checkSurvives(t, p, dir, commands)
		})
	}
}

// With packed relocations, such a program has an empty table for the ordinary ones that Go's new tables need.
func TestStaticGoProgramWithPackedRelocations(t *testing.T) {
	t.Parallel()
	const flags = "-ldflags=-s -w -extldflags '-static-pie -Wl,-z,pack-relative-relocs'"
	p := goBuild{program: "cgo", options: "pie"}.build(t, flags)
	checkSurvives(t, p, p.rewrite(t, mode{kind: shuffled, seed: 1}, "--only", "main.main"), []string{"strip"})
}
