package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/debuggers"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// forEachInlinedBuild calls check on rewrites of frames.c with DWARF.
func forEachInlinedBuild(t *testing.T, check func(t *testing.T, d debugged)) {
	for build, m := range map[string]mode{
		"gcc -O2 -g pie -fcf-protection":                      {kind: fromProfile},
		"gcc -O2 -gdwarf-4 nopie -fno-omit-frame-pointer":     {kind: shuffled, seed: 1},
		"clang-22 -O2 -g pie":                                 {kind: shuffled, seed: 2},
		"gcc aarch64 -O2 -g pie -mbranch-protection=standard": {kind: shuffled, seed: 1},
	} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			d := debuggedBuild(t, "frames.c", build, m)
			d.callFacts(t, filepath.Dir(d.output)).want(t, factsOf(inlined, "leaf", "middle", "saving")...)
			check(t, d)
		})
	}
}

// compareSessions wants what a pattern's group finds in a debugger's output to be the same for both programs.
func (d debugged) compareSessions(t *testing.T, pattern string, least int, session func(path string) string) {
	t.Helper()
	text := session(d.output)
	got, want := groupsIn(pattern, text), groupsIn(pattern, session(d.executable()))
	if len(want) < least || !slices.Equal(got, want) {
		t.Errorf("got %q, and for the original %q, in:\n%s", got, want, text)
	}
}

func groupsIn(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, strings.Join(match[1:], " "))
	}
	return groups
}

// gdbScript runs commands from a file, which may have loops.
func gdbScript(t *testing.T, path string, commands ...string) string {
	t.Helper()
	gdb, commands := gdbFor(t, path, commands)
	script := tempFile(t, "commands")
	must(t, os.WriteFile(script, []byte(strings.Join(commands, "\n")+"\n"), 0o644))
	return tool(t, nil, gdb, gdbArguments(path, "set print frame-arguments none", "source "+script)...)
}

// debuggedEmulator signs no return address, since the emulator does not tell gdb how to remove a signature.
func debuggedEmulator(t *testing.T) debuggers.Emulator {
	t.Helper()
	qemu := testenv.Need(t, "qemu-aarch64-static")
	words := []string{qemu, "-cpu", "max,pauth=off,sve=off", "-L", testenv.AArch64Root}
	return debuggers.Emulator{Words: words, Root: testenv.AArch64Root}
}

// gdbFor returns the debugger of a program, and its form of some commands, one of which is "run".
// A program for AArch64 is started here, in the emulator.
func gdbFor(t *testing.T, path string, commands []string) (gdb string, adapted []string) {
	t.Helper()
	if testenv.MachineOf(path) != testenv.AArch64 {
		return "gdb", commands
	}
	i := slices.IndexFunc(commands, func(command string) bool { return strings.HasPrefix(command, "run") })
	launch := debuggers.Launch{Path: path, Args: strings.Fields(commands[i])[1:], Dir: t.TempDir()}
	stub, err := debuggedEmulator(t).Start(t.Context(), launch)
	must(t, err)
	t.Cleanup(func() { must(t, stub.Close()) })
	return "gdb-multiarch", slices.Concat(stub.Connect, commands[:i], []string{"continue"}, commands[i+1:])
}

// gdbSession runs commands, and goes on after one that fails.
func gdbSession(t *testing.T, path string, commands ...string) string {
	t.Helper()
	gdb, commands := gdbFor(t, path, commands)
	return tool(t, nil, gdb, gdbArguments(path, commands...)...)
}

func (d debugged) countedLocations(t *testing.T) []string {
	t.Helper()
	locations := []string{"both", "outer", "middle", "leaf", "saving", "last", "rarely"}
	for _, word := range []string{"LEAF", "MIDDLE", "THIRD", "LAST", "RARELY"} {
		locations = append(locations, d.at(t, word))
	}
	return locations
}

func gdbCounts(t *testing.T, path string, locations []string) string {
	t.Helper()
	var commands []string
	for _, location := range locations {
		commands = append(commands, "break "+location, "ignore $bpnum 1000")
	}
	return gdbScript(t, path, append(commands, "run "+unseenArgument, "info breakpoints")...)
}

func TestBreakpointsCountInlinedCalls(t *testing.T) {
	t.Parallel()
	forEachInlinedBuild(t, func(t *testing.T, d debugged) {
		locations := append(d.countedLocations(t), d.at(t, "OPENING"))
		d.compareSessions(t, `already hit (\d+)`, len(locations), func(path string) string {
			return gdbCounts(t, path, locations)
		})
	})
}

func TestBreakpointsCountInlinedCallsWithoutDWARF(t *testing.T) {
	t.Parallel()
	locations := []string{"both", "outer", "middle", "leaf", "saving", "last"}
	for _, build := range []string{"gcc -O2 pie -fcf-protection", "g++ -O2 nopie"} {
		d := debuggedBuild(t, "frames.c", build, mode{kind: shuffled, seed: 1})
		d.compareSessions(t, `already hit (\d+)`, len(locations), func(path string) string {
			return gdbCounts(t, path, locations)
		})
	}
}

// The second and third calls of outer leave inlined code by its ways out.
func TestDebuggerStepsAcrossInlinedCalls(t *testing.T) {
	t.Parallel()
	const frame = `(?m)^#0 .*?(\w+) \(.*frames\.c:(\d+)`
	forEachInlinedBuild(t, func(t *testing.T, d debugged) {
		repeated := func(times int, commands ...string) []string { return slices.Repeat(commands, times) }
		session := func(location string, commands []string) func(string) string {
			start := []string{"break " + location, "run " + unseenArgument}
			return func(path string) string { return gdbScript(t, path, slices.Concat(start, commands)...) }
		}
		overCalls := slices.Concat(repeated(4, "next", "bt 1"), []string{"continue"})
		d.compareSessions(t, frame, 12, session(d.at(t, "FIRST"), repeated(3, overCalls...)))
		const function = `(?m)^#0 .*?(\w+) \(`
		d.compareSessions(t, function, 3, session(d.at(t, "THIRD"), repeated(3, "step", "bt 1", "continue")))
		for callee, calls := range map[string]int{"leaf": 6, "saving": 3, "middle": 3} {
			d.compareSessions(t, function, calls, session(callee, repeated(calls, "finish", "bt 1", "continue")))
		}
	})
}

// backtracesOf returns gdb's functions and lines at each instruction of a walk, and the instructions' addresses.
func backtracesOf(t *testing.T, path string) (backtraces []string, addresses []uint64) {
	t.Helper()
	text := gdbScript(t, path, "break walk", "run "+unseenArgument, "while *(long *)&walking == 0", "stepi", "end",
		"while *(long *)&walking", `printf "at %lu\n", (long)$pc - (long)&sink`, "bt", "stepi", "end")
	sink, _ := openImage(t, path).definition("sink")
	for _, block := range strings.Split(text, "\nat ")[1:] {
		distance, _, _ := strings.Cut(block, "\n")
		offset, err := strconv.ParseUint(distance, 10, 64)
		must(t, err)
		addresses = append(addresses, sink.Value+offset)
		frames := groupsIn(`(?m)^#\d+ .*?(\w+)(?:\.cold|\[cold\])? \(.*?\)(?: at .*frames\.c(:\d+))?`, block)
		frames = withoutTailCaller(frames)
		belowMain, _, _ := strings.Cut(strings.Join(frames, ", "), "main") // gdb knows only one main to stop at
		backtraces = append(backtraces, belowMain)
	}
	return backtraces, addresses
}

// withoutTailCaller drops the frame that gdb makes up from the original's list of calls, which copies do not have.
func withoutTailCaller(frames []string) []string {
	if len(frames) > 1 && strings.HasPrefix(frames[1], "forward ") {
		return slices.Delete(frames, 1, 2)
	}
	return frames
}

func withoutFirstLine(backtrace string) string {
	function, _, _ := strings.Cut(backtrace, " ")
	_, callers, _ := strings.Cut(backtrace, ",")
	return function + callers
}

func checkBacktraces(t *testing.T, d debugged) {
	want, _ := backtracesOf(t, d.executable())
	got, addresses := backtracesOf(t, d.output)
	if len(got) < len(want) || len(want) < 100 {
		t.Fatalf("the walk has %d steps, and %d in the original", len(got), len(want))
	}
	origins := openImage(t, d.output).origins(t)
	for i, backtrace := range got {
		// The call of a thunk is named for the address that it returns to.
		_, isThunkCall := origins.RestAt(addresses[i])
		// Where several lines start at one address, the way to it may show another of them.
		span, _ := origins.Lookup(addresses[i])
		matches := func(old string) bool {
			if span.Kind == origin.Inserted {
				return withoutFirstLine(old) == withoutFirstLine(backtrace)
			}
			return old == backtrace
		}
		if !isThunkCall && !slices.ContainsFunc(want, matches) {
			t.Errorf("%#x has frames that the original never has: %s", addresses[i], backtrace)
		}
	}
}

func TestBacktraceAtEveryInstruction(t *testing.T) {
	t.Parallel()
	forEachInlinedBuild(t, checkBacktraces)
	t.Run("without DWARF", func(t *testing.T) {
		t.Parallel()
		checkBacktraces(t, debuggedBuild(t, "frames.c", "gcc -O2 pie", mode{kind: shuffled, seed: 1}))
	})
}

func TestInlinedCodeHasTheLinesOfItsOrigin(t *testing.T) {
	t.Parallel()
	forEachInlinedBuild(t, checkAddr2line)
}

func TestDWARFOfInlinedCodeIsWellFormed(t *testing.T) {
	t.Parallel()
	verifier := testenv.Need(t, "llvm-dwarfdump-22")
	// The verifier never ends on some of GCC's entries for calls, which strict DWARF 4 does not have.
	for _, build := range []string{"clang++-22 -O2 -g pie", "g++ -O2 -gdwarf-4 -gstrict-dwarf nopie"} {
		for _, source := range []string{"frames.c", "lines.cc"} {
			d := debuggedBuild(t, source, build+" -w", mode{kind: shuffled, seed: 1})
			before := run(t, nil, verifier, "--verify", d.executable()).stdout
			after := run(t, nil, verifier, "--verify", d.output).stdout
			if strings.Count(after, "error:") > strings.Count(before, "error:") {
				t.Errorf("%s, %s: the output has more errors than the original:\n%s", source, build, after)
			}
		}
	}
}

// Zig's unwinder forgets the value of a register whose rule is restored to none.
func TestFramePointerIsSaidToKeepItsValue(t *testing.T) {
	t.Parallel()
	d := debuggedBuild(t, "frames.c", "gcc -O2 pie -fno-omit-frame-pointer", mode{kind: fromProfile})
	count := func(path, operation string) int {
		return strings.Count(tool(t, nil, "readelf", "--debug-dump=frames", path), operation+": r6 ")
	}
	if count(d.output, "DW_CFA_restore") > count(d.executable(), "DW_CFA_restore") ||
		count(d.output, "DW_CFA_same_value") == 0 {
		t.Error("the copies restore the frame pointer's rule")
	}
}

func TestDWARFDoesNotChangeTheCode(t *testing.T) {
	t.Parallel()
	for _, m := range []mode{{kind: fromProfile}, {kind: shuffled, seed: 1}} {
		described := debuggedBuild(t, "frames.c", "gcc -O2 -g pie", m)
		stripped := debuggedBuild(t, "frames.c", "gcc -O2 -g pie strip", m)
		stripped.callFacts(t, filepath.Dir(stripped.output)).want(t, callFact{inlined, "leaf"})
		first, second := openImage(t, described.output), openImage(t, stripped.output)
		for _, name := range []string{".text", origin.HotSection, origin.ColdSection} {
			if !bytes.Equal(first.sectionBytes(t, name), second.sectionBytes(t, name)) {
				t.Errorf("%v: %s differs", m, name)
			}
		}
	}
}

// sectionBytes returns nil for a section that the file does not have.
func (im image) sectionBytes(t *testing.T, name string) []byte {
	t.Helper()
	section := im.Section(name)
	if section == nil {
		return nil
	}
	data, err := section.Data()
	must(t, err)
	return data
}
