package e2e

import (
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// findTool returns the path of a system's program, or of one that is named as in old:strip or new:strip.
func findTool(t *testing.T, name string) string {
	t.Helper()
	if rest, found := strings.CutPrefix(name, "old:"); found {
		return testenv.NeedTool(t, testenv.Old, rest)
	}
	if rest, found := strings.CutPrefix(name, "new:"); found {
		return testenv.NeedTool(t, testenv.New, rest)
	}
	return testenv.Need(t, name)
}

// strippers leaves out old:strip, which takes only files whose program headers follow the ELF header.
func strippers() []string {
	return []string{"strip", "new:strip", "eu-strip", "old:eu-strip", "new:eu-strip", "llvm-strip-22", "objcopy"}
}

// edit has a command change copies of the modules in dir. It returns the folder of the results, and how the first run
// ended that was not silent.
func edit(t *testing.T, command string, p *program, dir string) (results string, complaint outcome) {
	t.Helper()
	results, words := t.TempDir(), strings.Fields(command)
	for _, mod := range p.modules {
		path := filepath.Join(results, mod.name)
		testenv.WriteProgram(t, path, readFile(t, filepath.Join(dir, mod.name)))
		got := run(t, nil, findTool(t, words[0]), append(words[1:], path)...)
		if complaint == (outcome{}) {
			complaint = got
		}
	}
	return results, complaint
}

// checkSurvives wants the rewrite in dir to run and to verify after each command, which may complain only if it also
// does of the original.
func checkSurvives(t *testing.T, p *program, dir string, commands []string) {
	t.Helper()
	for _, command := range commands {
		t.Run(command, func(t *testing.T) {
			results, complaint := edit(t, command, p, dir)
			if complaint != (outcome{}) {
				if _, usual := edit(t, command, p, p.dir); usual == (outcome{}) {
					t.Errorf("status %d\n%s", complaint.status, complaint.stderr)
				}
			}
			got := observe(t, nil, filepath.Join(results, executableName), unseenArgument)
			checkSameBehaviour(t, "unseen", got, p.unseen)
			for _, mod := range p.modules {
				temper(t, nil, "verify", mod.path, filepath.Join(results, mod.name))
			}
		})
	}
}

func TestOutputSurvivesEveryWayOfStripping(t *testing.T) {
	t.Parallel()
	commands := append(strippers(), "old:strip", "eu-strip -g", "eu-strip --remove-comment")
	for _, objcopy := range []string{"objcopy", "old:objcopy", "new:objcopy", "llvm-objcopy-22"} {
		for _, option := range []string{
			"--strip-debug", "--strip-unneeded", "--strip-all", "--add-gnu-debuglink=doc.go", "-R .comment",
		} {
			commands = append(commands, objcopy+" "+option)
		}
	}
	// With --emit-relocs, sections that are dropped lie between those that the dynamic symbols name.
	// lld fills the gaps between its sections of code with traps, which objcopy clears.
	for _, build := range []string{"gcc -O2 -g pie bfd -rdynamic -Wl,--emit-relocs", "clang-22 -O2 nopie lld"} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			p := buildProgram(t, newConfig("programs/own_headers.c", build))
			checkSurvives(t, p, p.rewrite(t, mode{kind: shuffled, seed: 1}), commands)
		})
	}
}

// GNU strip removes the sections of --emit-relocs, and leaves the dynamic symbols with the old indexes.
func TestStaleSectionIndexesOfDynamicSymbolsAreMended(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("programs/own_headers.c", "gcc -O2 pie bfd -rdynamic -Wl,--emit-relocs strip"))
	if countStaleSymbols(t, p.executable()) == 0 {
		t.Fatal("the original has no stale index")
	}
	dir := p.rewrite(t, mode{kind: shuffled, seed: 1})
	if n := countStaleSymbols(t, filepath.Join(dir, executableName)); n > 0 {
		t.Errorf("%d dynamic symbols name a section that is not theirs", n)
	}
	checkSurvives(t, p, dir, []string{"eu-strip"})
}

func countStaleSymbols(t *testing.T, path string) (stale int) {
	t.Helper()
	im := openImage(t, path)
	symbols, err := im.DynamicSymbols()
	must(t, err)
	for _, s := range symbols {
		if s.Section == elf.SHN_UNDEF || s.Size == 0 {
			continue
		}
		if int(s.Section) >= len(im.Sections) || s.Value-im.Sections[s.Section].Addr >= im.Sections[s.Section].Size {
			stale++
		}
	}
	return stale
}

func TestUndefiningADynamicSymbolFailsVerification(t *testing.T) {
	t.Parallel()
	const symbolSize, indexAt = 24, 6
	p := compile(t, newConfig("programs/own_headers.c", "gcc -O2 pie bfd -rdynamic"))
	path := filepath.Join(p.rewrite(t, mode{kind: shuffled, seed: 1}), executableName)
	file, table := readFile(t, path), openImage(t, path).Section(".dynsym")
	file[table.Offset+table.Size-symbolSize+indexAt] = byte(elf.SHN_UNDEF) // the defined ones come last
	must(t, os.WriteFile(path, file, 0o600))
	got := tryTemper(t, nil, "verify", p.executable(), path)
	if !strings.Contains(got.stderr, "a byte of data differs") {
		t.Errorf("status %d\n%s", got.status, got.stderr)
	}
}

// The new code is kept as far from its address as the old is, so a .bss leaves a gap of its own size in the file.
func TestSymbolsAreStoredInThePadding(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("programs/large_bss.c", "gcc -O2 pie bfd"))
	dir := p.rewrite(t, mode{kind: shuffled, seed: 1})
	output := openImage(t, filepath.Join(dir, executableName))
	hot, text := output.Section(".temper.hot"), output.Section(".text")
	if hot.Addr-hot.Offset != text.Addr-text.Offset {
		t.Errorf("the copies at %#x have the offset %#x", hot.Addr, hot.Offset)
	}
	for _, name := range []string{".symtab", ".strtab"} {
		if s := output.Section(name); s.Offset+s.Size > hot.Offset {
			t.Errorf("%s is at offset %#x, and the padding ends at %#x", name, s.Offset, hot.Offset)
		}
	}
	commands := []string{"eu-strip -g", "old:eu-strip -g", "objcopy --strip-debug", "llvm-objcopy-22 --strip-debug"}
	checkSurvives(t, p, dir, append(strippers(), commands...))
}
