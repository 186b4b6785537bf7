package e2e

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	api "github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// annotated returns the notes that addr --annotate adds to a log, as "function file:line", and its warnings.
// It checks that the rest is the log.
func annotated(t *testing.T, output, log string, flags ...string) (notes []string, warnings string) {
	t.Helper()
	must(t, watchSources())
	var stderr, rest strings.Builder
	cmd := exec.Command(temperPath, append([]string{"addr", output, "--annotate"}, flags...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(log), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	note := regexp.MustCompile(`^    => (.*?)(?: at \S*?([^/ :]+:\d+)\S*| at \S+)? \((?:inlined|original \w+)\)`)
	for line := range strings.Lines(string(stdout)) {
		if match := note.FindStringSubmatch(line); match != nil {
			notes = append(notes, strings.TrimSpace(match[1]+" "+match[2]))
		} else {
			rest.WriteString(line)
		}
	}
	if rest.String() != log {
		t.Fatalf("the log\n%s\nhas become\n%s", log, stdout)
	}
	return notes, stderr.String()
}

func wantNotes(t *testing.T, what string, want []string, output, log string, flags ...string) {
	t.Helper()
	if got, warnings := annotated(t, output, log, flags...); !slices.Equal(got, want) || warnings != "" {
		t.Errorf("%s: the notes are\n%q, want\n%q\n%s%s", what, got, want, warnings, log)
	}
}

// symbolized returns what llvm-symbolizer says of addresses, in the form of annotated.
func symbolized(t *testing.T, path string, addresses []string) (notes []string) {
	t.Helper()
	symbolizer := exec.Command(testenv.Need(t, "llvm-symbolizer-22"), "--output-style=JSON", "-s", "-e", path)
	for _, line := range piped(t, symbolizer, addresses) {
		var result struct {
			Symbol []struct {
				FunctionName, FileName string
				Line                   int
			}
		}
		must(t, json.Unmarshal([]byte(line), &result))
		for _, s := range result.Symbol {
			if s.Line != 0 {
				s.FunctionName += fmt.Sprintf(" %s:%d", s.FileName, s.Line)
			}
			notes = append(notes, s.FunctionName)
		}
	}
	return notes
}

// crashOfOriginal symbolizes the glibc backtrace of annotated.c, in which the program's second frame has crashed.
func crashOfOriginal(t *testing.T, p *program, args ...string) []string {
	t.Helper()
	frame := regexp.MustCompile(`/` + executableName + `(?:\((\w*)\+|\[)(0x\w+)`)
	file, err := elf.Open(p.modules[0].unstripped)
	must(t, err)
	defer file.Close() //nolint:errcheck // only read
	symbols, err := file.Symbols()
	must(t, err)
	var addresses []string
	for _, match := range frame.FindAllStringSubmatch(run(t, nil, p.executable(), args...).stderr, -1) {
		address, err := strconv.ParseUint(match[2], 0, 64)
		must(t, err)
		if match[1] != "" {
			address += symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == match[1] })].Value
		}
		addresses = append(addresses, fmt.Sprintf("%#x", address))
	}
	addresses = slices.Concat(lessOne(t, addresses[:1]), addresses[1:2], lessOne(t, addresses[2:]))
	notes := symbolized(t, p.modules[0].unstripped, addresses)
	if !strings.HasPrefix(notes[1], "poke ") {
		t.Fatalf("the original's frames are %q", notes)
	}
	return notes
}

// retold prints the frames of a glibc backtrace in another form, which takes the number, the pc and the file's name.
func retold(log, format string) string {
	var lines strings.Builder
	for i, match := range regexp.MustCompile(`([^/\n(\[]+)(?:\(.*\))?\[0x(\w+)\]`).FindAllStringSubmatch(log, -1) {
		fmt.Fprintf(&lines, format+"\n", i, match[2], match[1])
	}
	return lines.String()
}

func TestAnnotatedLogHasTheOriginalsFrames(t *testing.T) {
	t.Parallel()
	for _, build := range []string{"gcc -O2 -g pie -rdynamic strip", "gcc -O2 -gdwarf-4 -gz nopie strip"} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			p := compile(t, newConfig("fixtures/annotated.c", build))
			want, inCallback := crashOfOriginal(t, p, "crash"), crashOfOriginal(t, p, "crash", "sorting")
			debug := "--debug-file=" + p.modules[0].unstripped
			for _, m := range everyMode() {
				output := strippedRewrite(t, p, m)
				log, second := run(t, nil, output, "crash").stderr, run(t, nil, output, "crash", "sorting").stderr
				wantNotes(t, m.String()+", two runs", slices.Concat(want, inCallback), output, log+second, debug)
				wantNotes(t, m.String()+", LLVM", want, output, retold(log, "%-2[1]d %-12[3]s 0x%016[2]s"), debug)
				if m.kind == fromProfile {
					checkOtherForms(t, want, output, log, debug)
				}
			}
		})
	}
}

func checkOtherForms(t *testing.T, want []string, output, log, debug string) {
	t.Helper()
	wantNotes(t, "glog", want, output, "PC: @ 0x0 (unknown)\n"+retold(log, "    @ 0x%[2]s (unknown)"), debug)
	journal := regexp.MustCompile(`(?m)^(.+)$`).ReplaceAllString(log, "Dec 31 host program[7]: \x1b[31m$1\x1b[0m\r")
	wantNotes(t, "journal", want, output, journal, debug)
	wantNotes(t, "title", want, output, strings.ReplaceAll(log, output, output+" *:6379"), debug)

	gdb := testenv.Output(t, testenv.Need(t, "gdb"), "-nx", "-batch", "-ex", "run crash", "-ex", "bt", output)
	_, stack, _ := strings.Cut(gdb, "#0 ")
	wantNotes(t, "gdb", want[1:], output, "#0 "+stack, debug)

	got, warnings := annotated(t, output, strings.ReplaceAll(log, output, "/bin/installed"), debug)
	if !slices.Equal(got, want) || !strings.Contains(warnings, `"installed" is taken for another name`) {
		t.Errorf("under another name, the notes are %q\n%s", got, warnings)
	}
	got, warnings = annotated(t, output, strings.ReplaceAll(log, output, "/lib/libother.so"), debug)
	if len(got) > 0 || !strings.Contains(warnings, "no frame") {
		t.Errorf("another file's frames get the notes %q\n%s", got, warnings)
	}
}

func TestAnnotateTakesAnyDebugInformation(t *testing.T) {
	t.Parallel()
	p := compile(t, newConfig("fixtures/annotated.c", "gcc -O2 -g pie -Wl,--build-id"))
	want := crashOfOriginal(t, p, "crash")
	output := filepath.Join(p.rewrite(t, mode{kind: shuffled, seed: 1}), executableName)
	log := run(t, nil, output, "crash").stderr
	wantNotes(t, "its own DWARF", want, output, log)

	result, err := api.Annotate(output, []byte(log), api.AnnotateOptions{})
	must(t, err)
	if crash := result.Frames[1]; crash.LogLine != 3 || crash.IsReturn || crash.Source[0].Function != "poke" {
		t.Errorf("the library's second frame is %+v", crash)
	}

	own, original, twin := output+".debug", tempFile(t, "original.debug"), tempFile(t, "twin.debug")
	tool(t, nil, "objcopy", "--only-keep-debug", output, own)
	tool(t, nil, "objcopy", "--strip-debug", output)
	got, warnings := annotated(t, output, log)
	names := []string{"report", "store", "choose", "finish", "main", "_start"}
	if !slices.Equal(got, names) || !strings.Contains(warnings, "--debug-file") {
		t.Errorf("with only symbols, the notes are %q\n%s", got, warnings)
	}

	tool(t, nil, "strip", output)
	wantNotes(t, "its own debug file", want, output, log, "--debug-file", own)
	tool(t, nil, "objcopy", "--only-keep-debug", p.executable(), original)
	must(t, os.WriteFile(twin, readFile(t, original), 0o600))
	tool(t, nil, "dwz", "-m", tempFile(t, "common.debug"), original, twin)
	wantNotes(t, "the original's, after dwz", want, output, log, "--debug-file", original)
	tree := t.TempDir()
	installed := filepath.Join(tree, debugfile.PathByBuildID(result.OriginalBuildID))
	must(t, os.MkdirAll(filepath.Dir(installed), 0o700))
	must(t, os.Rename(original, installed))
	wantNotes(t, "the original's, by its build id", want, output, log, "--debug-file", tree)
	tool(t, nil, "objcopy", "--add-gnu-debuglink", own, output)
	wantNotes(t, "a linked file", want, output, log)

	other := compile(t, newConfig("fixtures/annotated.c", "gcc -O1 -g pie -Wl,--build-id"))
	refused := tryTemper(t, nil, "addr", output, "--annotate", "--debug-file", other.executable())
	if refused.status != 1 || !strings.Contains(refused.stderr, "is of another build") {
		t.Errorf("another build's file gives the status %d\n%s", refused.status, refused.stderr)
	}
}

func TestAnnotatedSanitizerReport(t *testing.T) {
	t.Parallel()
	p := compile(t, newConfig("fixtures/annotated.c", "gcc -O2 -g pie -fsanitize=address strip"))
	stack := func(path string) string {
		report := run(t, []string{"ASAN_OPTIONS=symbolize=0"}, path, "crash").stderr
		return strings.Join(regexp.MustCompile(`(?m)^ +#\d+ .*\n`).FindAllString(report, -1), "")
	}
	frame := regexp.MustCompile(`/` + executableName + `\+(0x\w+)`)
	var addresses []string
	for _, match := range frame.FindAllStringSubmatch(stack(p.executable()), -1) {
		addresses = append(addresses, match[1])
	}
	want := symbolized(t, p.modules[0].unstripped, addresses)
	output := strippedRewrite(t, p, mode{kind: shuffled, seed: 1})
	log, debug := stack(output), "--debug-file="+p.modules[0].unstripped
	wantNotes(t, "with offsets", want, output, log, debug)
	wantNotes(t, "without", want, output, regexp.MustCompile(` \(.*`).ReplaceAllString(log, ""), debug)
}

func TestAnnotatedRustBacktrace(t *testing.T) {
	t.Parallel()
	p := compile(t, newConfig("fixtures/annotated.rs", "rustc -O -g pie strip"))
	output := filepath.Join(t.TempDir(), executableName)
	temper(t, nil, "optimize", p.executable(), "-o", output, "--train", "{}", "--max-growth=none")
	notes := func(path string) []string {
		log := run(t, []string{"RUST_BACKTRACE=full"}, path, "crash").stderr
		notes, _ := annotated(t, output, log, "--debug-file", p.modules[0].unstripped)
		return notes
	}
	// The old code has kept its addresses, so the original's log can be read with the output too.
	got, want := notes(output), notes(p.executable())
	inProgram := "annotated::pick annotated.rs:4\nannotated::sum annotated.rs:11\nannotated::main annotated.rs:18"
	if !slices.Equal(got, want) || !strings.Contains(strings.Join(got, "\n"), inProgram) {
		t.Errorf("the notes are\n%q, and the original's\n%q", got, want)
	}
	if !strings.Contains(strings.Join(got, "\n"), "panic_bounds_check") {
		t.Errorf("the old code has no notes: %q", got)
	}
	short := run(t, []string{"RUST_BACKTRACE=1"}, output, "crash").stderr
	if _, warnings := annotated(t, output, short); !strings.Contains(warnings, "RUST_BACKTRACE=full") {
		t.Errorf("the short form gives the warnings %q", warnings)
	}
}

// checkAnnotatedGoPanic compares the notes with the original's own traceback, which has all that they should say.
func checkAnnotatedGoPanic(t *testing.T, original, output string) {
	t.Helper()
	frame := regexp.MustCompile(`(?m)^(main\.\w+)\(.*\n\t.*/(main\.go:\d+)`)
	var want []string
	for _, match := range frame.FindAllStringSubmatch(run(t, nil, original, unseenArgument).stderr, -1) {
		want = append(want, match[1]+" "+match[2])
	}
	want = slices.Concat(want[:1], want) // for the line of the signal
	for _, level := range []string{"single", "system"} {
		log := run(t, []string{"GOTRACEBACK=" + level}, output, unseenArgument).stderr
		got, warnings := annotated(t, output, log)
		got = slices.DeleteFunc(got, func(note string) bool { return !strings.HasPrefix(note, "main.") })
		if !slices.Equal(got, want) || warnings != "" {
			t.Errorf("the notes are\n%q, want\n%q\n%s%s", got, want, warnings, log)
		}
	}
}
