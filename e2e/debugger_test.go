package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func gdbArguments(path string, commands ...string) []string {
	args := []string{"-batch", "-nx", "-iex", "set debuginfod enabled off"}
	for _, command := range commands {
		args = append(args, "-ex", command)
	}
	return append(args, path)
}

func TestDebuggerNamesCopies(t *testing.T) {
	t.Parallel()
	frame := regexp.MustCompile(`(?m)^#\d+ +(0x[0-9a-f]+) in (\w+)`)
	for _, build := range []string{"g++ -O2 nopie", "g++ -O2 nopie strip"} {
		forEachRewrite(t, newConfig("fixtures/sample.cc", build), func(t *testing.T, p *program, _ mode, dir string) {
			path := filepath.Join(dir, executableName)
			args := gdbArguments(path, "catch syscall write", "condition 1 $rdi == 2", "run", "bt")
			session := run(t, nil, testenv.Need(t, "gdb"), args...)

			// Without PIE, the addresses that gdb prints are those of the file.
			output := openImage(t, path)
			var got []string
			for _, match := range frame.FindAllStringSubmatch(session.stdout, -1) {
				var pc uint64
				_, err := fmt.Sscan(match[1], &pc)
				must(t, err)
				if output.inCopy(pc - 1) {
					got = append(got, match[2])
				}
			}
			want := []string{"innermost", "middle", "outermost", "main"}
			if slices.Contains(p.build, "strip") {
				for i, name := range want {
					_, function := p.lookUp(t, name)
					want[i] = fmt.Sprintf("func_%x", function.Value)
				}
			}
			if !strings.Contains(strings.Join(got, " "), strings.Join(want, " ")) {
				t.Errorf("the frames in copies are %v, want %v among them\n%s%s",
					got, want, session.stdout, session.stderr)
			}
		})
	}
}

func TestDebuggerShowsWhatCopiesReturn(t *testing.T) {
	t.Parallel()
	d := debuggedBuild(t, "results.c", "gcc -O1 -g -flto pie", mode{kind: shuffled, seed: 1})
	commands := []string{"rbreak ^make_", "run"}
	for range 4 {
		commands = append(commands, "info symbol $pc", "finish", "continue")
	}
	text := tool(t, nil, "gdb", gdbArguments(d.output, commands...)...)
	if strings.Count(text, "in section .temper.") != 4 {
		t.Errorf("want four stops in copies:\n%s", text)
	}
	for _, want := range []string{"= {x = 1, y = 2}", `= {count = 1, name = "abc"}`, "= left", "= 0.5"} {
		if !strings.Contains(text, want) {
			t.Errorf("no result %s in:\n%s", want, text)
		}
	}
}

// What cannot be mended describes the original, so a breakpoint on one of its lines could fall inside a patch.
func TestUnusableDebugInformationIsDropped(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("programs/calls.c", "gcc -O2 pie -g"))
	file := readFile(t, p.executable())
	const versionAt, unknownVersion = 4, 9
	file[openImage(t, p.executable()).Section(".debug_info").Offset+versionAt] = unknownVersion
	must(t, os.WriteFile(p.executable(), file, 0o755))

	m, dir := mode{kind: fromProfile}, t.TempDir()
	got := temper(t, nil, p.rewriteArguments(m, p.modules[0], dir)...)
	if !strings.Contains(got.stderr, "dropped: a unit has the unknown version 9") {
		t.Errorf("no warning about debug information in:\n%s", got.stderr)
	}
	for _, section := range openImage(t, filepath.Join(dir, executableName)).Sections {
		if strings.Contains(section.Name, "debug_") {
			t.Errorf("the output still has %s", section.Name)
		}
	}
	checkRuns(t, p, m, dir)
}
