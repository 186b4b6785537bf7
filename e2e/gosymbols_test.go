package e2e

import (
	"debug/buildinfo"
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
)

// rewriteAllocator copies functions that always run and have inlined calls, and returns the output's path.
func rewriteAllocator(t *testing.T, p *program) string {
	dir := p.rewrite(t, mode{kind: shuffled, seed: 1}, "--only", "runtime.mallocgc", "--only", "main.main")
	output := filepath.Join(dir, executableName)
	checkSameBehaviour(t, "unseen", observe(t, nil, output, unseenArgument), p.unseen)
	return output
}

// govulncheck, go tool nm and eBPF tracers turn to other means only if there is no symbol table at all.
func TestStrippedGoProgramGetsNoSymbolTable(t *testing.T) {
	t.Parallel()
	output := rewriteAllocator(t, goBuild{program: "profiled", options: "strip"}.build(t))
	if openImage(t, output).SectionByType(elf.SHT_SYMTAB) != nil {
		t.Error("the output has a symbol table")
	}
}

func TestGoScannersFindTheSameFunctions(t *testing.T) {
	t.Parallel()
	for _, b := range []goBuild{
		{program: "profiled", options: "pie"},
		{program: "profiled", release: oldestGoRelease},
	} {
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			p := b.build(t)
			output := rewriteAllocator(t, p)
			info, err := buildinfo.ReadFile(output)
			if err != nil || info.Path != "programs/"+b.program {
				t.Errorf("the build information is %v, with the error %v", info, err)
			}
			got, want := scanFunctions(t, output), scanFunctions(t, p.executable())
			if !maps.Equal(got, want) || !want["runtime.acquirem"] {
				t.Errorf("found %d functions, and %d in the original", len(got), len(want))
			}
			if got, want := symbolNames(t, output), symbolNames(t, p.executable()); !slices.Equal(got, want) {
				t.Errorf("the symbols have %d names, and %d in the original", len(got), len(want))
			}
		})
	}
}

// symbolNames returns what go tool nm lists, without the adapters and the suffix of later pieces.
func symbolNames(t *testing.T, path string) (names []string) {
	im := openImage(t, path)
	for _, s := range im.symbols {
		if !im.inSection(gotables.AdapterSection, s.Value) {
			names = append(names, strings.TrimSuffix(s.Name, ".cold"))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// scanFunctions returns the names of all functions and inlined calls, found in govulncheck's way. That reads every
// inline tree through the first program header that holds the symbol of the funcdata.
func scanFunctions(t *testing.T, path string) map[string]bool {
	const nodeSize, nameAt = 16, 4
	im := openImage(t, path)
	funcData := im.firstSymbol("go:func.*").Value
	holder := im.Progs[slices.IndexFunc(im.Progs, func(p *elf.Prog) bool { return funcData-p.Vaddr < p.Filesz })]

	parsed, err := elfimage.Parse(readFile(t, path))
	must(t, err)
	module, err := gotables.Read(parsed)
	must(t, err)
	names, found := string(module.Bytes(gotables.Names)), map[string]bool{}
	for i := range module.Funcs {
		f := &module.Funcs[i]
		for _, index := range module.Rows(f, gotables.InlineIndex, nil) {
			if index.Value < 0 {
				continue
			}
			tree := funcData - holder.Vaddr + uint64(binary.LittleEndian.Uint32(f.FuncData()[4*gotables.InlineTree:]))
			var node [nodeSize]byte
			if _, err := holder.ReadAt(node[:], int64(tree)+int64(index.Value)*nodeSize); err != nil {
				t.Fatalf("reading the inline tree of %s: %v", module.Name(f), err)
			}
			name, _, _ := strings.Cut(names[binary.LittleEndian.Uint32(node[nameAt:]):], "\x00")
			found[name] = true
		}
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(parsed.From(module.Table.Start), 0))
	must(t, err)
	for _, f := range table.Funcs {
		if f.Name != "" { // the record between the old code and the copies
			found[f.Name] = true
		}
	}
	return found
}
