package e2e

import (
	"debug/elf"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

const pageSize = 4096

// checkShape wants every page of the input still mapped, and as well aligned. The kernel gives a hole to the next mmap.
func checkShape(t *testing.T, input, output image) {
	t.Helper()
	for _, old := range input.segments(elf.PT_LOAD) {
		for address := old.Vaddr; address < old.Vaddr+old.Memsz; address = address&^(pageSize-1) + pageSize {
			if now := output.segmentAt(address); now == nil || now.Flags != old.Flags || now.Align < old.Align {
				t.Errorf("%#x is no longer loaded with %v and an alignment of %#x", address, old.Flags, old.Align)
				return
			}
		}
	}
}

// checkShapeLasts wants a rewrite to keep p's shape and behaviour, also after the tools that packagers run on it.
func checkShapeLasts(t *testing.T, p *program, path string) {
	t.Helper()
	checkShape(t, openImage(t, p.executable()), openImage(t, path))
	checkSameBehaviour(t, "unseen", observe(t, nil, path, unseenArgument), p.unseen)
	for _, command := range []string{"strip", "llvm-strip-22", "eu-strip", "objcopy"} {
		t.Run(command, func(t *testing.T) {
			result := tempFile(t, executableName)
			testenv.WriteProgram(t, result, readFile(t, path))
			tool(t, nil, command, result)
			checkShape(t, openImage(t, p.executable()), openImage(t, result))
			checkSameBehaviour(t, "unseen", observe(t, nil, result, unseenArgument), p.unseen)
			temper(t, nil, "verify", p.executable(), result)
		})
	}
}

// Linux aligns a position-independent program as its segments ask, and C data may rely on that.
func TestGoProgramKeepsLargeAlignment(t *testing.T) {
	t.Parallel()
	p := goBuild{program: "cgo", options: "pie"}.build(t, "-ldflags=-s -w -extldflags=-Wl,-z,max-page-size=0x10000")
	input := openImage(t, p.executable())
	if align := input.segments(elf.PT_LOAD)[0].Align; align <= pageSize {
		t.Fatalf("the original asks for an alignment of only %#x", align)
	}
	path := filepath.Join(p.rewrite(t, mode{kind: shuffled, seed: 1}, "--only", "main.main"), executableName)
	checkShape(t, input, openImage(t, path))
	checkSameBehaviour(t, "unseen", observe(t, nil, path, unseenArgument), p.unseen)
}

// Before 6.7, Linux gives a dynamic loader zeroed memory only at its very end, and writes zeros to the rest of that
// page.
func TestLoaderSuitsOlderKernels(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("programs/calls.c", "musl-gcc -O2 pie"))
	for _, m := range []mode{{kind: shuffled, seed: 1}, {kind: counting}} {
		loader := tempFile(t, "loader")
		temper(t, nil, m.arguments(copyOfLoader(t, p), loader, "")...)
		loads := openImage(t, loader).segments(elf.PT_LOAD)
		for _, load := range loads {
			if load.Filesz != load.Memsz {
				t.Errorf("%v: the segment at %#x needs zeroed memory", m, load.Vaddr)
			}
		}
		if last := loads[len(loads)-1]; (last.Vaddr+last.Memsz)%pageSize != 0 {
			t.Errorf("%v: the loader ends within a page with the rights %v", m, last.Flags)
		}
		user := compile(t, newConfig("programs/calls.c", "musl-gcc -O2 pie -Wl,--dynamic-linker="+loader))
		checkSameBehaviour(t, "unseen", observe(t, nil, user.executable(), unseenArgument), p.unseen)
	}
}

func copyOfLoader(t *testing.T, p *program) string {
	t.Helper()
	system := strings.TrimRight(string(contents(t, openImage(t, p.executable()), elf.PT_INTERP)), "\x00")
	path := tempFile(t, "original")
	testenv.WriteProgram(t, path, readFile(t, system))
	return path
}
