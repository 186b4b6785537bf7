package e2e

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// debugged is an optimized program with the source that it was built from.
type debugged struct {
	*program
	source, output string
	mode           mode
}

func debuggedFrom(t *testing.T, p *program, source string, m mode, flags ...string) debugged {
	t.Helper()
	dir := p.rewrite(t, m, flags...)
	checkRuns(t, p, m, dir)
	return debugged{p, source, filepath.Join(dir, executableName), m}
}

func debuggedBuild(t *testing.T, source, build string, m mode) debugged {
	t.Helper()
	c := newConfig("fixtures/"+source, build)
	return debuggedFrom(t, buildProgram(t, c), c.source, m)
}

// at returns FILE:LINE for the line that ends in a word.
func (d debugged) at(t *testing.T, word string) string {
	t.Helper()
	lines := strings.Split(string(readFile(t, d.source)), "\n")
	index := slices.IndexFunc(lines, func(l string) bool { return strings.HasSuffix(l, "// "+word) })
	return filepath.Base(d.source) + ":" + strconv.Itoa(1+index)
}

// checkChain wants the text to have each function of the fixtures' call chain and then its line, from the innermost
// given.
func (d debugged) checkChain(t *testing.T, text string, words ...string) {
	t.Helper()
	pattern := "(?s)"
	for _, word := range words {
		pattern += strings.ToLower(word) + `[^\n]*\n?[^\n]*` + regexp.QuoteMeta(d.at(t, word)) + `\b.*`
	}
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("want %s in:\n%s", pattern, text)
	}
}

// stopAt returns gdb's backtrace at a breakpoint, which must be hit in a copy.
func (d debugged) stopAt(t *testing.T, location string) string {
	t.Helper()
	text := gdbSession(t, d.output, "break "+location, "run "+unseenArgument, "info symbol $pc", "bt")
	if !strings.Contains(text, "in section .temper.") {
		t.Errorf("break %s did not stop in a copy:\n%s", location, text)
	}
	_, backtrace, _ := strings.Cut(text, "\n#0")
	return backtrace
}

func forEachDWARF(t *testing.T, check func(t *testing.T, d debugged)) {
	for build, m := range map[string]mode{
		"g++ -O2 -g pie":                                 {kind: fromProfile},
		"g++ -O2 -gdwarf-4 -gz nopie":                    {kind: shuffled, seed: 2},
		"g++ -O0 -g3 nopie":                              {kind: shuffled, seed: 3},
		"clang++-22 -O2 -g -gpubnames pie lld":           {kind: shuffled, seed: 4},
		"clang++-22 -O2 -gdwarf-4 -gdwarf-aranges nopie": {kind: shuffled, seed: 5},
		"g++ -O2 -g -flto -Wl,--gc-sections gold":        {kind: shuffled, seed: 6},
	} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			check(t, debuggedBuild(t, "lines.cc", build, m))
		})
	}
}

func TestDebuggerStopsInCopies(t *testing.T) {
	t.Parallel()
	forEachDWARF(t, func(t *testing.T, d debugged) {
		d.checkChain(t, d.stopAt(t, d.at(t, "SCALED")), "SCALED", "ADD", "MAIN")
		stops := map[string]string{
			"geometry::Ruler::add": "Ruler::add",
			"scaled":               "scaled",
			d.at(t, "LOOP"):        d.at(t, "LOOP"),
		}
		for location, want := range stops {
			if got := d.stopAt(t, location); !strings.Contains(got, want) || !strings.Contains(got, d.at(t, "MAIN")) {
				t.Errorf("break %s stopped at%s", location, got)
			}
		}
	})
}

// A breakpoint inside the jump at an old entry would send calls through a pointer astray.
func TestNoDebugAddressIsInsideAPatch(t *testing.T) {
	t.Parallel()
	forEachDWARF(t, func(t *testing.T, d debugged) {
		before, after := openImage(t, d.executable()), openImage(t, d.output)
		inside := map[uint64]bool{}
		for _, s := range functionSymbols(t, d.executable()) {
			old, now := before.bytesAt(t, s.Value, 5), after.bytesAt(t, s.Value, 5)
			if now[0] == 0xe9 && old[0] != 0xe9 {
				for offset := uint64(1); offset < patchSize; offset++ {
					inside[s.Value+offset] = true
				}
			}
		}
		// From a profile, such brief functions keep their entries.
		mustHaveOne := d.mode.kind == shuffled && !strings.Contains(t.Name(), "-O0")
		isInside := func(addr uint64) bool { return inside[addr] }
		if mustHaveOne && !slices.ContainsFunc(breakableAddresses(t, d.executable()), isInside) {
			t.Fatal("the original has no such address either")
		}
		for _, addr := range breakableAddresses(t, d.output) {
			if inside[addr] {
				t.Errorf("%#x is inside a patch", addr)
			}
		}
		tool(t, nil, "readelf", "--debug-dump=info,line,aranges", d.output)
	})
}

func functionSymbols(t *testing.T, path string) []elf.Symbol {
	t.Helper()
	symbols, err := openImage(t, path).Symbols()
	must(t, err)
	return slices.DeleteFunc(symbols, func(s elf.Symbol) bool {
		return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size < 5
	})
}

// breakableAddresses returns those of the line rows, and the starts of the functions and inlined calls.
func breakableAddresses(t *testing.T, path string) (addrs []uint64) {
	t.Helper()
	data, err := openImage(t, path).DWARF()
	must(t, err)
	for r := data.Reader(); ; {
		e, err := r.Next()
		must(t, err)
		if e == nil {
			return addrs
		}
		if e.Tag == dwarf.TagInlinedSubroutine || e.Tag == dwarf.TagSubprogram {
			ranges, err := data.Ranges(e)
			must(t, err)
			for _, extent := range ranges {
				addrs = append(addrs, extent[0])
			}
		}
		if e.Tag != dwarf.TagCompileUnit {
			continue
		}
		lines, err := data.LineReader(e)
		must(t, err)
		for row := (dwarf.LineEntry{}); lines != nil && lines.Next(&row) == nil; {
			addrs = append(addrs, row.Address)
		}
	}
}

// copiedAddresses pairs each byte that does the work of the original with its origin.
func copiedAddresses(t *testing.T, output string) (olds, news []string) {
	t.Helper()
	for s := range openImage(t, output).origins(t).All() {
		for offset := uint32(0); s.Kind.IsWork() && offset < s.Len(); offset++ {
			olds = append(olds, fmt.Sprintf("%#x", s.OldAt(uint64(s.New+offset))))
			news = append(news, fmt.Sprintf("%#x", s.New+offset))
		}
	}
	return olds, news
}

// Every copied instruction must have the functions and lines of its origin.
func TestAddr2lineAgreesWithTheOriginal(t *testing.T) {
	t.Parallel()
	forEachDWARF(t, checkAddr2line)
}

func checkAddr2line(t *testing.T, d debugged) {
	olds, news := copiedAddresses(t, d.output)
	for _, symbolizer := range []string{"addr2line", "llvm-addr2line-22"} {
		chains := func(path string, addrs []string) []string {
			// Binutils answers the first question about a function that has no linkage name from the symbols.
			args := slices.Concat([]string{"-afi", "-e", path}, addrs, addrs)
			return strings.Split(tool(t, nil, symbolizer, args...), "\n0x")[len(addrs):]
		}
		want, got, compared := chains(d.executable(), olds), chains(d.output, news), 0
		for i := range want {
			_, want, _ := strings.Cut(want[i], "\n")
			_, got, _ := strings.Cut(got[i], "\n")
			if !strings.Contains(want, filepath.Base(d.source)+":") {
				continue // start-up code, which has only a symbol
			}
			// LLVM takes the outermost name from the symbols, which mark a cold part as GCC's do.
			compared++
			if strings.ReplaceAll(got, ".cold", "") != strings.ReplaceAll(want, ".cold", "") {
				t.Fatalf("%s has for %s\n%s\nand for its origin %s\n%s", symbolizer, news[i], got, olds[i], want)
			}
		}
		if compared < 50 {
			t.Errorf("only %d bytes have lines", compared)
		}
	}
}

// Which instructions a timer stops at depends on the processor, so the lines to expect come from the samples'
// addresses.
func TestPerfReportsLinesOfCopies(t *testing.T) {
	t.Parallel()
	const function = "_ZN8geometry5Ruler3addEl"
	d := debuggedBuild(t, "lines.cc", "g++ -O2 -g nopie", mode{kind: fromProfile})
	recording := sampledByPerf(t, d.output, nil)

	addrs := []string{"-e", d.output}
	samples := tool(t, nil, "perf", "script", "--no-demangle", "-F", "ip,sym", "-i", recording)
	for _, match := range regexp.MustCompile(`(?m)(\w+) `+function+`(\.cold)?$`).FindAllStringSubmatch(samples, -1) {
		addrs = append(addrs, "0x"+match[1])
	}
	want, got := map[string]int{}, map[string]int{}
	lines := tool(t, nil, "addr2line", addrs...)
	for _, line := range regexp.MustCompile(`lines\.cc:\d+`).FindAllString(lines, -1) {
		want[line]++
	}

	report := tool(t, nil, "perf", "report", "--stdio", "--show-nr-samples",
		"--sort", "symbol,srcline", "-i", recording)
	rowPattern := regexp.MustCompile(`(\d+) +\[\.\] geometry::Ruler::add +(lines\.cc:\d+)`)
	for _, row := range rowPattern.FindAllStringSubmatch(report, -1) {
		n, err := strconv.Atoi(row[1])
		must(t, err)
		got[row[2]] += n
	}
	if len(want) == 0 || !maps.Equal(got, want) {
		t.Errorf("want the samples %v in:\n%s", want, report)
	}
}

func TestRustBacktraceHasLines(t *testing.T) {
	t.Parallel()
	d := debuggedBuild(t, "lines.rs", "rustc -O -g", mode{kind: shuffled, seed: 1})
	d.checkChain(t, run(t, nil, d.output, unseenArgument).stderr, "LEAF", "SCALED", "ADD", "MAIN")
	d.checkChain(t, d.stopAt(t, "lines::geometry::leaf"), "SCALED", "ADD", "MAIN")
}

func TestDebuggerUnwindsGoCopies(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gdb")
	for _, build := range []goBuild{{}, {release: oldestGoRelease}, {options: aarch64Word}} { // DWARF 5 and 4
		build.program = "lines"
		t.Run(build.String(), func(t *testing.T) {
			t.Parallel()
			p := build.build(t)
			m, only := mode{kind: fromProfile}, []string(nil)
			if build.has(aarch64Word) { // training takes long in the emulator
				m = mode{kind: shuffled, seed: 1}
				only = []string{"--only=main.leaf", "--only=main.add", "--only=main.main"}
			}
			d := debuggedFrom(t, p, filepath.Join(goSources, "lines", "main.go"), m, only...)
			d.checkChain(t, d.stopAt(t, d.at(t, "LEAF")), "LEAF", "SCALED", "ADD", "MAIN")
			d.checkChain(t, d.stopAt(t, "main.add"), "MAIN")
		})
	}
}
