package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// piped runs a command that must succeed on the given lines, and returns the lines that it prints.
func piped(t *testing.T, cmd *exec.Cmd, input []string) []string {
	t.Helper()
	cmd.Stdin = strings.NewReader(strings.Join(input, "\n") + "\n")
	return strings.Split(strings.TrimSpace(testenv.OutputOf(t, cmd)), "\n")
}

func mappedBack(t *testing.T, output string, frames []string, flags ...string) []string {
	t.Helper()
	must(t, watchSources())
	return piped(t, exec.Command(temperPath, append([]string{"addr", output}, flags...)...), frames)
}

// lessOne returns hex addresses with 1 taken from each.
func lessOne(t *testing.T, addresses []string) (lower []string) {
	t.Helper()
	for _, text := range addresses {
		address, err := strconv.ParseInt(text, 0, 64)
		must(t, err)
		lower = append(lower, fmt.Sprintf("%#x", address-1))
	}
	return lower
}

func strippedRewrite(t *testing.T, p *program, m mode) string {
	t.Helper()
	path := filepath.Join(p.rewrite(t, m), executableName)
	tool(t, nil, "strip", path)
	return path
}

func TestCrashMapsToSeparateDebugFile(t *testing.T) {
	t.Parallel()
	source := strings.Split(string(readFile(t, "testdata/fixtures/crash.c")), "\n")
	var want []string
	frames := [][2]string{
		{"store", "*to = 1;"}, {"choose", "store(to);"}, {"finish", "choose(to, n);"}, {"main", "finish(argc"},
	}
	for _, frame := range frames {
		line := slices.IndexFunc(source, func(line string) bool { return strings.Contains(line, frame[1]) })
		want = append(want, frame[0], fmt.Sprintf("crash.c:%d", line+1))
	}
	builds := []string{"gcc -O2 -g pie strip", "gcc -O1 -g nopie strip", "gcc -O2 -g pie -rdynamic -fno-plt strip"}
	for _, build := range builds {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			p, debugFile := compile(t, newConfig("fixtures/crash.c", build)), tempFile(t, "debug")
			tool(t, nil, "objcopy", "--only-keep-debug", p.modules[0].unstripped, debugFile)
			symbolize := func(addresses []string) []string {
				lines := piped(t, exec.Command(testenv.Need(t, "addr2line"), "-f", "-s", "-e", debugFile), addresses)
				for i := range lines {
					lines[i], _, _ = strings.Cut(lines[i], " (discriminator")
				}
				return lines
			}
			for _, m := range append(everyMode(), mode{kind: shuffled, seed: 2}) {
				output := strippedRewrite(t, p, m)
				crash := run(t, nil, output, unseenArgument)
				base, pc, _ := strings.Cut(strings.TrimSpace(crash.stdout), " ")
				callers := strings.Split(crash.stderr, "\n")[:3]

				crashed := mappedBack(t, output, []string{pc}, "--base", base)
				calls := mappedBack(t, output, callers, "--return")
				if got := symbolize(slices.Concat(crashed, calls)); !slices.Equal(got, want) {
					t.Errorf("%v: the frames are %q, want %q\n%s", m, got, want, crash.stderr)
				}
				if got := symbolize(lessOne(t, calls)); !slices.Equal(got, want[2:]) {
					t.Errorf("%v: a symbolizer that steps back gives %q, want %q", m, got, want[2:])
				}
				checkAllInCopies(t, output, p.executable(), append(callers, pc), base)
			}
		})
	}
}

func checkAllInCopies(t *testing.T, output, original string, frames []string, base string) {
	t.Helper()
	var result struct {
		BuildID   string `json:"original_build_id"`
		Addresses []struct {
			InCopy bool `json:"in_copy"`
		}
	}
	text := strings.Join(mappedBack(t, output, frames, "--json", "--return", "--base", base), "\n")
	must(t, json.Unmarshal([]byte(text), &result))
	for i := range frames {
		if !result.Addresses[i].InCopy {
			t.Errorf("%s is in no copy", frames[i])
		}
	}
	if !strings.Contains(tool(t, nil, "readelf", "-n", original), "Build ID: "+result.BuildID+"\n") {
		t.Errorf("%q is not the original's build id", result.BuildID)
	}
}

func TestGoTracebackMapsToOriginal(t *testing.T) {
	t.Parallel()
	p := goBuild{program: "crash"}.compile(t)
	symbolize := func(addresses []string) []string {
		// GNU addr2line 2.40 finds no lines in the DWARF 5 that Go writes.
		addr2line := testenv.Need(t, "llvm-addr2line-22")
		return piped(t, exec.Command(addr2line, "-f", "-i", "-s", "-e", p.executable()), addresses)
	}
	frame := regexp.MustCompile(`(?m)/main\.go:\d+ .* pc=(0x[0-9a-f]+)$`)
	crash := func(path string) (callers, traceback []string) {
		got := run(t, []string{"GOTRACEBACK=system"}, path, unseenArgument)
		for _, match := range frame.FindAllStringSubmatch(got.stderr, -1) {
			traceback = append(traceback, match[1])
		}
		if len(traceback) != 3 {
			t.Fatalf("want three frames of main.go with pcs in:\n%s", got.stderr)
		}
		return strings.Fields(got.stdout), traceback
	}
	callers, traceback := crash(p.executable())
	want := symbolize(slices.Concat(lessOne(t, callers), traceback[:1], lessOne(t, traceback[1:])))
	if !slices.Contains(want, "main.outer") {
		t.Fatalf("the original's frames are %q", want)
	}

	output := strippedRewrite(t, p, mode{kind: shuffled, seed: 1})
	checkAnnotatedGoPanic(t, p.executable(), output)
	newCallers, traceback := crash(output)
	if newCallers[0] == callers[0] {
		t.Fatal("the crash is in no copy")
	}
	got := symbolize(slices.Concat(
		mappedBack(t, output, newCallers, "--return"),
		mappedBack(t, output, traceback[:1]),
		mappedBack(t, output, traceback[1:], "--return"),
	))
	if !slices.Equal(got, want) {
		t.Errorf("the frames are\n%q, want\n%q", got, want)
	}
}
