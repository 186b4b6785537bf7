package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// valuesShown returns gdb's frames and variables at the marked lines of values.c, without the addresses.
func (d debugged) valuesShown(t *testing.T, path string) string {
	t.Helper()
	var commands []string
	for _, word := range []string{"FORGOTTEN", "POINTED", "SIZED", "THROUGH", "RARE"} {
		commands = append(commands, "break "+d.at(t, word))
	}
	commands = append(commands, "run "+unseenArgument)
	const stopsInTwoRounds = 13
	commands = append(commands, slices.Repeat([]string{"bt full", "print total", "continue"}, stopsInTwoRounds)...)
	text := gdbSession(t, path, commands...)
	_, text, _ = strings.Cut(text, "\n#0")
	return regexp.MustCompile(`0x[0-9a-f]{5,}( in )?|Breakpoint [\d.]+`).ReplaceAllString(text, "")
}

// dwarfForm is a build whose DWARF is stored in some way, which a script may finish in the program's folder.
type dwarfForm struct {
	build, script string
	mode          mode
	// keeps are sections that the output must still have.
	keeps []string
}

func (f dwarfForm) optimize(t *testing.T) debugged {
	t.Helper()
	c := newConfig("fixtures/values.c", f.build)
	p := buildProgram(t, c)
	if f.script != "" {
		testenv.Need(t, strings.Fields(f.script)[0])
		testenv.Output(t, "sh", "-ec", `cd "$0"; `+f.script, p.dir)
	}
	return debuggedFrom(t, p, c.source, f.mode)
}

func TestEveryFormOfDWARFShowsTheSameValues(t *testing.T) {
	t.Parallel()
	trained, stressed := mode{kind: fromProfile}, mode{kind: shuffled, seed: 1}
	for _, form := range []dwarfForm{
		{build: "gcc -O2 -g -flto -fcf-protection pie", mode: trained},
		{build: "gcc -O2 -gdwarf-2 -gz=zlib-gnu nopie", mode: stressed},
		{build: "gcc -O2 -g -gdwarf64 pie", mode: stressed},
		{build: "gcc -O2 -g -gsplit-dwarf pie", mode: trained},
		{
			build: "gcc -O2 -gdwarf-4 -gsplit-dwarf -fdebug-types-section pie", mode: stressed,
			script: "dwp -e " + executableName + "; rm ./*.dwo",
		},
		{
			build: "gcc -O2 -g pie", mode: stressed, keeps: []string{".gdb_index"},
			script: "dwz " + executableName + "; gdb-add-index " + executableName,
		},
		{build: "clang-22 -O2 -g -gpubnames pie", mode: stressed, keeps: []string{".debug_names"}},
		{build: "gcc aarch64 -O2 -g -gsplit-dwarf -mbranch-protection=standard nopie", mode: stressed},
	} {
		t.Run(form.build, func(t *testing.T) {
			t.Parallel()
			d := form.optimize(t)
			want := d.valuesShown(t, d.executable())
			for _, part := range []string{"x=x@entry=7", "rare = 101"} {
				if !strings.Contains(want, part) {
					t.Fatalf("the original lacks %q in:\n%s", part, want)
				}
			}
			if got := d.valuesShown(t, d.output); got != want {
				t.Errorf("got\n%s\nand for the original\n%s", got, want)
			}
			for _, name := range form.keeps {
				if openImage(t, d.output).Section(name) == nil {
					t.Errorf("the output has no %s", name)
				}
			}
		})
	}
}

// The verifier also wants the index of names to have every twin.
func TestJoinedUnitsAreWellFormedAndKeepTheirMacros(t *testing.T) {
	t.Parallel()
	form := dwarfForm{
		build: "clang-22 -O2 -g -gsplit-dwarf -gpubnames -fdebug-macro pie", mode: mode{kind: shuffled, seed: 2},
		script: "llvm-dwp-22 -e " + executableName + " -o " + executableName + ".dwp; rm ./*.dwo",
	}
	d := form.optimize(t)
	tool(t, nil, "llvm-dwarfdump-22", "--verify", d.output)
	commands := []string{"break " + d.at(t, "FORGOTTEN"), "run", "print x * SCALE"}
	if text := tool(t, nil, "gdb", gdbArguments(d.output, commands...)...); !strings.Contains(text, "$1 = 21") {
		t.Errorf("want 21 in:\n%s", text)
	}
}

func TestSkeletonWithoutItsFileKeepsTheLines(t *testing.T) {
	t.Parallel()
	c := newConfig("fixtures/values.c", "gcc -O2 -gdwarf-4 -gsplit-dwarf nopie")
	p := buildProgram(t, c)
	split, err := filepath.Glob(filepath.Join(p.dir, "*.dwo"))
	must(t, err)
	must(t, os.Remove(split[0]))
	m, dir := mode{kind: shuffled, seed: 1}, t.TempDir()
	got := temper(t, nil, p.rewriteArguments(m, p.modules[0], dir)...)
	if !strings.Contains(got.stderr, filepath.Base(split[0])) {
		t.Errorf("no warning names the missing file in:\n%s", got.stderr)
	}
	checkRuns(t, p, m, dir)
	output := filepath.Join(dir, executableName)
	_, news := copiedAddresses(t, output)
	lines := testenv.Output(t, testenv.Need(t, "llvm-addr2line-22"), append([]string{"-e", output}, news...)...)
	if place := (debugged{source: c.source}).at(t, "FORGOTTEN"); !strings.Contains(lines, place) {
		t.Errorf("no copy has %s", place)
	}
}
