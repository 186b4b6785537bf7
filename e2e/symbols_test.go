package e2e

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
)

const aliasesBuild = "gcc -O2 pie -rdynamic"

// symbolReaders returns tools that name addresses by a file's symbols. Each has its own rule for choosing an alias.
func symbolReaders() map[string]namer {
	reader := func(name, pattern string, options ...string) namer {
		return func(t *testing.T, path string, addresses []uint64) []string {
			args := append(slices.Clone(options), "-e", path)
			for _, address := range addresses {
				args = append(args, fmt.Sprintf("%#x", address))
			}
			return groupsIn(pattern, tool(t, nil, name, args...))
		}
	}
	const nameAndLine = `(?m)^([\w?]+)[^:\n]*\n.*:`
	return map[string]namer{
		"binutils": reader("addr2line", nameAndLine, "-f"),
		"elfutils": reader("eu-addr2line", nameAndLine, "-S"),
		"LLVM":     reader("llvm-symbolizer-22", nameAndLine),
		"gdb":      namesByGDB,
	}
}

func namesByGDB(t *testing.T, path string, addresses []uint64) []string {
	var commands []string
	for _, address := range addresses {
		commands = append(commands, fmt.Sprintf("info symbol %#x", address))
	}
	return groupsIn(`(?m)^(\w+).* in section `, gdbScript(t, path, commands...))
}

// copiedPlaces returns the start of each span that is copied as it was, and its origin. It takes either the spans of
// the functions' own copies, or those that are inlined.
func copiedPlaces(t *testing.T, output string, areInlined bool) (copies, origins []uint64) {
	for _, s := range openImage(t, output).origins(t).Spans {
		if s.Kind == origin.Copied && (s.Context != origin.NoContext) == areInlined {
			copies = append(copies, uint64(s.New))
			origins = append(origins, uint64(s.Old))
		}
	}
	return copies, origins
}

// checkNamedAlike wants a reader to say of some addresses of the output what it says of others of the original.
func checkNamedAlike(t *testing.T, name namer, original string, origins []uint64, output string, addresses []uint64) {
	t.Helper()
	got, want := name(t, output, addresses), name(t, original, origins)
	if len(want) == 0 || len(want) != len(origins) || slices.Contains(want, "??") || !slices.Equal(got, want) {
		t.Errorf("%#x are\n%q, want\n%q", addresses, got, want)
	}
}

func TestCopiesHaveTheAliasesOfTheirOrigins(t *testing.T) {
	t.Parallel()
	d := debuggedBuild(t, "aliases.c", aliasesBuild, mode{kind: fromProfile})
	for reader, name := range symbolReaders() {
		t.Run(reader, func(t *testing.T) {
			copies, origins := copiedPlaces(t, d.output, false)
			checkNamedAlike(t, name, d.executable(), origins, d.output, copies)
			checkNamedAlike(t, name, d.executable(), origins, d.output, origins)
			// The others go by binding, and inlined code has only local names.
			if reader == "LLVM" || reader == "binutils" {
				copies, origins = copiedPlaces(t, d.output, true)
				checkNamedAlike(t, name, d.executable(), origins, d.output, copies)
			}
		})
	}
	t.Run("breakpoints", func(t *testing.T) {
		names := []string{"release", "inner_release", "__interceptor_release", "zz_construct", "sum", "__hidden_sum"}
		d.compareSessions(t, `already hit (\d+)`, len(names), func(path string) string {
			return gdbCounts(t, path, names)
		})
	})
	t.Run("source file", func(t *testing.T) {
		_, function := d.lookUp(t, "report_pc")
		copied, _ := openImage(t, d.output).copyOf(function)
		text := tool(t, nil, "llvm-symbolizer-22", "-e", d.output, fmt.Sprintf("%#x", copied.Value))
		if !strings.HasPrefix(text, "report_pc\naliases.c:") {
			t.Errorf("the copy of a static function is\n%s", text)
		}
	})
	t.Run("table", func(t *testing.T) { checkSymbolTable(t, d) })
}

// checkSymbolTable wants only the original's names, and an entry that may be called as the first of each.
func checkSymbolTable(t *testing.T, d debugged) {
	before, after := openImage(t, d.executable()), openImage(t, d.output)
	origins := after.origins(t)
	seen, inlinedEntries := map[string]bool{}, 0
	for _, s := range after.symbols {
		isFirst := !seen[s.Name]
		seen[s.Name] = true
		name, isLater := strings.CutSuffix(s.Name, ".cold")
		if !slices.ContainsFunc(before.symbols, func(old elf.Symbol) bool { return old.Name == name }) {
			t.Errorf("the original has nothing like the symbol %q", s.Name)
		}
		span, isNew := origins.Lookup(s.Value)
		switch {
		case !isNew || isLater:
		case span.Context != origin.NoContext:
			inlinedEntries++
			if isFirst || elf.ST_BIND(s.Info) != elf.STB_LOCAL {
				t.Errorf("a debugger would call %s at %#x, where it is inlined", s.Name, s.Value)
			}
		case isFirst:
		case after.firstSymbol(name).Value != s.Value:
			t.Errorf("the first symbol %s is not that of its copy", name)
		}
	}
	if inlinedEntries == 0 {
		t.Error("nothing is inlined")
	}
}

func (im image) firstSymbol(name string) elf.Symbol {
	return im.symbols[slices.IndexFunc(im.symbols, func(s elf.Symbol) bool { return s.Name == name })]
}

func TestStrippedFileKeepsTheNamesOfExportedVariables(t *testing.T) {
	t.Parallel()
	d := debuggedBuild(t, "aliases.c", aliasesBuild+" strip", mode{kind: shuffled, seed: 1})
	_, variable := d.lookUp(t, "sink")
	addresses := []uint64{variable.Value}
	checkNamedAlike(t, symbolReaders()["elfutils"], d.executable(), addresses, d.output, addresses)
}

// withPackedSymbols returns a copy of a stripped program with a section .gnu_debugdata.
func withPackedSymbols(t *testing.T, p *program, content []byte) *program {
	packed, path := tempFile(t, "packed"), tempFile(t, executableName)
	must(t, os.WriteFile(packed, content, 0o644))
	tool(t, nil, "objcopy", "--add-section", ".gnu_debugdata="+packed, p.executable(), path)
	return programAt(path).observeOriginal(t)
}

// packLocalSymbols does as Fedora does: it keeps the symbols that are not exported, in a compressed file of their own.
func packLocalSymbols(t *testing.T, unstripped string) []byte {
	path := tempFile(t, "symbols")
	tool(t, nil, "objcopy", "--only-keep-debug", unstripped, path)
	args := []string{"--strip-all"}
	for _, s := range openImage(t, unstripped).symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && elf.ST_BIND(s.Info) == elf.STB_LOCAL {
			args = append(args, "--keep-symbol="+s.Name)
		}
	}
	tool(t, nil, "objcopy", append(args, path)...)
	tool(t, nil, "xz", "-0", path)
	return readFile(t, path+".xz")
}

func TestPackedSymbolsNameOldCodeAndCopies(t *testing.T) {
	t.Parallel()
	m := mode{kind: fromProfile}
	plain := debuggedBuild(t, "aliases.c", aliasesBuild+" strip", m)
	content := packLocalSymbols(t, plain.modules[0].unstripped)
	p := withPackedSymbols(t, plain.program, content)
	dir := p.rewrite(t, m)
	checkRuns(t, p, m, dir)
	output := filepath.Join(dir, executableName)
	stripped := filepath.Join(passThrough(t, "strip", p, dir), executableName)

	_, uncopied := plain.lookUp(t, "never_run")
	copies, origins := copiedPlaces(t, output, false)
	copies, origins = append(copies, uncopied.Value), append(origins, uncopied.Value)
	for name, path := range map[string]string{"whole": output, "stripped": stripped} {
		t.Run(name, func(t *testing.T) {
			checkNamedAlike(t, symbolReaders()["elfutils"], p.executable(), origins, path, copies)
			checkNamedAlike(t, symbolReaders()["elfutils"], p.executable(), origins, path, origins)
			_, local := plain.lookUp(t, "report_pc")
			copied, _ := openImage(t, output).copyOf(local)
			checkNamedAlike(t, namesByGDB,
				p.executable(), []uint64{local.Value, uncopied.Value}, path, []uint64{copied.Value, uncopied.Value})
		})
	}
	t.Run("same code", func(t *testing.T) {
		named, nameless := openImage(t, output), openImage(t, plain.output)
		for _, name := range []string{".text", origin.HotSection, origin.ColdSection} {
			if !bytes.Equal(named.sectionBytes(t, name), nameless.sectionBytes(t, name)) {
				t.Errorf("%s differs", name)
			}
		}
	})
	t.Run("damaged", func(t *testing.T) { checkUnreadablePackedSymbols(t, plain.program, content[:len(content)/2]) })
	t.Run("too large", func(t *testing.T) {
		zeros := tempFile(t, "zeros")
		must(t, os.WriteFile(zeros, make([]byte, 4<<20), 0o644))
		tool(t, nil, "xz", "-0", zeros)
		checkUnreadablePackedSymbols(t, plain.program, readFile(t, zeros+".xz"))
	})
}

// checkUnreadablePackedSymbols wants the section to stay as it is, with no symbol table to hide it from other readers.
func checkUnreadablePackedSymbols(t *testing.T, stripped *program, content []byte) {
	p, output := withPackedSymbols(t, stripped, content), tempFile(t, executableName)
	got := temper(t, nil, mode{kind: shuffled, seed: 1}.arguments(p.executable(), output, "")...)
	warning := regexp.MustCompile(`warning: .* \.gnu_debugdata, which (cannot be decompressed|expands to more than)`)
	if !warning.MatchString(got.stderr) {
		t.Errorf("no warning is in:\n%s", got.stderr)
	}
	if im := openImage(t, output); len(im.symbols) > 0 || !bytes.Equal(im.sectionBytes(t, ".gnu_debugdata"), content) {
		t.Error("the section is changed or hidden")
	}
}
