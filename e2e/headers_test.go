package e2e

import (
	"bytes"
	"cmp"
	"debug/elf"
	"path/filepath"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// headerConfigs covers the ways in which linkers lay out the headers, and so the room that they leave for more.
func headerConfigs() []config {
	var configs []config
	for _, build := range []string{
		"g++ -O2 pie bfd",
		"g++ -O2 nopie bfd -Wl,-z,noseparate-code,--build-id=none strip",
		"g++ -O2 static bfd strip", // llvm-strip rejects even the original while .rela.plt links to its symbols
		"g++ -O2 static-pie bfd",
		"g++ -O2 pie gold",
		"g++ -O2 pie mold",
		"clang++-22 -O2 pie lld strip",
		"clang++-22 -O2 nopie lld",
	} {
		configs = append(configs, newConfig("fixtures/sample.cc", build))
	}
	withLibrary := newConfig("programs/library_exceptions.cc", "g++ -O2 pie")
	withLibrary.library = partPath("library_exceptions.cc")
	return append(configs, withLibrary)
}

func TestHeaders(t *testing.T) {
	t.Parallel()
	for _, c := range headerConfigs() {
		forEachRewrite(t, c, func(t *testing.T, p *program, m mode, dir string) {
			for _, mod := range p.modules {
				input, output := openImage(t, mod.path), openImage(t, filepath.Join(dir, mod.name))
				t.Run("segments", func(t *testing.T) { checkSegments(t, input, output) })
				t.Run("build-id", func(t *testing.T) { checkNewBuildID(t, input, output) })
			}
			for _, tool := range []string{"strip", "llvm-strip-22", "objcopy"} {
				t.Run(tool, func(t *testing.T) { checkRuns(t, p, m, passThrough(t, tool, p, dir)) })
			}
		})
	}
}

// passThrough has a tool rewrite copies of the outputs in dir, and returns the folder of the results.
func passThrough(t *testing.T, tool string, p *program, dir string) string {
	t.Helper()
	results := t.TempDir()
	for _, mod := range p.modules {
		before, after := filepath.Join(dir, mod.name), filepath.Join(results, mod.name)
		testenv.WriteProgram(t, after, readFile(t, before))
		if got := run(t, nil, testenv.Need(t, tool), after); got.status != 0 || got.stderr != "" {
			t.Fatalf("%s %s: status %d\n%s", tool, mod.name, got.status, got.stderr)
		}
		if !bytes.Equal(originMap(t, before), originMap(t, after)) {
			t.Errorf("%s changed the origin map of %s", tool, mod.name)
		}
	}
	return results
}

func originMap(t *testing.T, path string) []byte {
	t.Helper()
	section := openImage(t, path).Section(".temper.origins")
	if section == nil {
		t.Fatalf("%s has no origin map", path)
	}
	data, err := section.Data()
	must(t, err)
	return data
}

func checkSegments(t *testing.T, input, output image) {
	for _, kind := range []elf.ProgType{elf.PT_GNU_STACK, elf.PT_GNU_RELRO, elf.PT_TLS, elf.PT_DYNAMIC} {
		if got, want := meanings(output, kind), meanings(input, kind); !slices.Equal(got, want) {
			t.Errorf("%v is %+v, want %+v", kind, got, want)
		}
	}
	for _, kind := range []elf.ProgType{elf.PT_INTERP, elf.PT_GNU_PROPERTY} {
		if got, want := contents(t, output, kind), contents(t, input, kind); !bytes.Equal(got, want) {
			t.Errorf("%v holds %q, want %q", kind, got, want)
		}
	}
	if count := len(output.segments(elf.PT_GNU_EH_FRAME)); count != 1 {
		t.Errorf("%d PT_GNU_EH_FRAME headers, want 1", count)
	}
	loads := output.segments(elf.PT_LOAD)
	if !slices.IsSortedFunc(loads, func(a, b *elf.Prog) int { return cmp.Compare(a.Vaddr, b.Vaddr) }) {
		t.Error("the PT_LOAD headers are out of order")
	}
	for _, load := range loads {
		if load.Flags&elf.PF_W != 0 && load.Flags&elf.PF_X != 0 {
			t.Errorf("the segment at %#x is writable and executable", load.Vaddr)
		}
	}
	checkShape(t, input, output)
}

// meanings returns the headers of one kind without their file offsets, which are free to change.
func meanings(im image, kind elf.ProgType) []elf.ProgHeader {
	var headers []elf.ProgHeader
	for _, segment := range im.segments(kind) {
		header := segment.ProgHeader
		header.Off = 0
		headers = append(headers, header)
	}
	return headers
}

// contents returns what the segments of one kind hold in memory.
func contents(t *testing.T, im image, kind elf.ProgType) []byte {
	t.Helper()
	var data []byte
	for _, segment := range im.segments(kind) {
		data = append(data, im.bytesAt(t, segment.Vaddr, segment.Filesz)...)
	}
	return data
}

func checkNewBuildID(t *testing.T, input, output image) {
	before, after := buildIDs(t, input), buildIDs(t, output)
	if len(before) == 0 && len(after) == 0 {
		// With no id on either side, no tool can take one file for the other.
		return
	}
	if len(after) != 1 || slices.Equal(before, after) {
		t.Errorf("the build ids are %x, and the input's were %x", after, before)
	}
}

// buildIDs reads the note segments, as the kernel and profilers do.
func buildIDs(t *testing.T, im image) []string {
	t.Helper()
	const buildIDNote = 3
	var ids []string
	for _, segment := range im.segments(elf.PT_NOTE) {
		for _, n := range parseNotes(t, im.bytesAt(t, segment.Vaddr, segment.Filesz)) {
			if n.owner == "GNU" && n.kind == buildIDNote {
				ids = append(ids, string(n.data))
			}
		}
	}
	return ids
}
