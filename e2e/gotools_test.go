package e2e

import (
	"debug/elf"
	"debug/gosym"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// A namer describes addresses of a file as one tool does.
type namer func(t *testing.T, path string, addresses []uint64) []string

func TestGoToolsNameCopiesAsTheirOrigins(t *testing.T) {
	t.Parallel()
	for _, b := range []goBuild{
		{program: "stress", options: "pie"},
		{program: "stress", release: oldestGoRelease},
		{program: "stress", release: newestGoRelease},
	} {
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			p, m := b.build(t), mode{kind: shuffled, seed: 2}
			dir := p.rewrite(t, m)
			path := filepath.Join(dir, executableName)
			stripped := filepath.Join(passThrough(t, "strip", p, dir), executableName)
			// Both runs pass the same marks in the same order, which pairs addresses without temper's origin map.
			got := observe(t, nil, stripped, unseenArgument)
			checkSameBehaviour(t, "stripped", got, p.unseen)
			checkMarks(t, got.marks, p.modules[0], stripped)
			origins, copies := p.callSites(t, p.unseen.marks), p.callSites(t, got.marks)

			t.Run("symtab", func(t *testing.T) { checkNames(t, namesBySymbol, p, path, origins, copies) })
			t.Run("addr", func(t *testing.T) { checkMappedBack(t, stripped, origins, copies) })
			t.Run("adapter", func(t *testing.T) { checkAdapterIsMappedBack(t, p, stripped) })
			for name, output := range map[string]string{"whole": path, "stripped": stripped} {
				t.Run(name+"/gosym", func(t *testing.T) { checkNames(t, namesByGosym, p, output, origins, copies) })
				t.Run(name+"/addr2line", func(t *testing.T) {
					checkNames(t, namesByAddr2line, p, output, origins, copies)
				})
				t.Run(name+"/version", func(t *testing.T) { checkBuildInfo(t, p, output) })
				t.Run(name+"/pprof", func(t *testing.T) { checkCPUProfile(t, output) })
				t.Run(name+"/verify", func(t *testing.T) { temper(t, nil, "verify", p.executable(), output) })
			}
		})
	}
}

// callSites returns an address inside the call that made each mark.
func (p *program) callSites(t *testing.T, marks []mark) []uint64 {
	t.Helper()
	base := openImage(t, p.executable()).base()
	addresses := make([]uint64, len(marks))
	for i, m := range marks {
		addresses[i] = base + m.offset - 1
	}
	return addresses
}

func checkMappedBack(t *testing.T, output string, origins, copies []uint64) {
	inHex := func(addresses []uint64) (words []string) {
		for _, address := range addresses {
			words = append(words, fmt.Sprintf("%#x", address))
		}
		return words
	}
	// All the bytes that stand for an inlined call are mapped to the call's first.
	const callLen = 5
	isInCall := func(got string, lastByte uint64) bool {
		return slices.Contains(inHex([]uint64{lastByte, lastByte + 1 - callLen}), got)
	}
	if got := mappedBack(t, output, inHex(copies)); !slices.EqualFunc(got, origins, isInCall) {
		t.Errorf("the copies' calls are mapped back to\n%s, want\n%#x", got, origins)
	}
}

// checkAdapterIsMappedBack wants a pc in the first adapter to stand for the entry of its look-up.
func checkAdapterIsMappedBack(t *testing.T, p *program, output string) {
	inside := fmt.Sprintf("%#x", openImage(t, output).Section(".temper.golookup").Addr+3)
	want := fmt.Sprintf("%#x", entriesByGosym(t, p.executable(), "runtime.findfunc")[0])
	if got := mappedBack(t, output, []string{inside}); !slices.Equal(got, []string{want}) {
		t.Errorf("%s is mapped back to %s, want %s", inside, got, want)
	}
}

// checkNames wants the output's old code and its copies to have the names that the original has.
func checkNames(t *testing.T, name namer, p *program, output string, origins, copies []uint64) {
	want := name(t, p.executable(), origins)
	outsideMain := func(s string) bool { return !strings.HasPrefix(s, "main.") }
	if len(want) != len(origins) || slices.ContainsFunc(want, outsideMain) {
		t.Fatalf("the tool cannot name the original's addresses: %q", want)
	}
	for kind, addresses := range map[string][]uint64{"old code": origins, "copies": copies} {
		if got := name(t, output, addresses); !slices.Equal(got, want) {
			t.Errorf("in the %s, %#x are\n%q, want\n%q", kind, addresses, got, want)
		}
	}
}

// namesBySymbol does as perf does.
func namesBySymbol(t *testing.T, path string, addresses []uint64) []string {
	names := make([]string, len(addresses))
	for _, s := range openImage(t, path).symbols {
		for i, address := range addresses {
			if elf.ST_TYPE(s.Info) == elf.STT_FUNC && address-s.Value < s.Size {
				names[i] = strings.TrimSuffix(s.Name, ".cold")
			}
		}
	}
	return names
}

func namesByGosym(t *testing.T, path string, addresses []uint64) []string {
	im := openImage(t, path)
	data, err := lineTableSection(t, im).Data()
	must(t, err)
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, im.Section(".text").Addr))
	must(t, err)
	names := make([]string, len(addresses))
	for i, address := range addresses {
		if file, line, function := table.PCToLine(address); function != nil {
			names[i] = fmt.Sprintf("%s %s:%d", function.Name, file, line)
		}
	}
	return names
}

func lineTableSection(t *testing.T, im image) *elf.Section {
	t.Helper()
	section := im.Section(".gopclntab")
	if section == nil {
		t.Fatal("there is no .gopclntab")
	}
	return section
}

func namesByAddr2line(t *testing.T, path string, addresses []uint64) []string {
	var input strings.Builder
	for _, address := range addresses {
		fmt.Fprintf(&input, "%#x\n", address)
	}
	cmd := goCommand(t, "", "tool", "addr2line", path)
	cmd.Stdin = strings.NewReader(input.String())
	var names []string
	for functionAndLine := range slices.Chunk(slices.Collect(strings.Lines(testenv.OutputOf(t, cmd))), 2) {
		names = append(names, strings.Join(functionAndLine, ""))
	}
	return names
}

func checkBuildInfo(t *testing.T, p *program, output string) {
	info := func(path string) string { return strings.TrimPrefix(goOutput(t, "version", "-m", path), path) }
	if got, want := info(output), info(p.executable()); got != want || !strings.Contains(got, "programs/stress") {
		t.Errorf("go version -m gives\n%s\nwant\n%s", got, want)
	}
}

// checkCPUProfile wants pprof to show the hot loop at an address in a copy, with the function inlined there.
func checkCPUProfile(t *testing.T, output string) {
	profile := filepath.Join(t.TempDir(), "cpu.pprof")
	got := observe(t, []string{"STRESS_CPU_PROFILE=" + profile}, output, unseenArgument, "profiles")
	if got.status != 0 {
		t.Fatal(got)
	}
	top := goOutput(t, "tool", "pprof", "-top", "-nodefraction=0", output, profile)
	for _, name := range []string{"main.scramble (inline)", "main.burn", "main.cpuProfile"} {
		if !strings.Contains(top, name) {
			t.Errorf("pprof does not show %s:\n%s", name, top)
		}
	}
	// A position-independent program's addresses in the profile are not those in its file.
	if im := openImage(t, output); im.Type == elf.ET_EXEC {
		raw := goOutput(t, "tool", "pprof", "-raw", output, profile)
		if address := addressInProfile(t, raw, "main.scramble"); !im.inCopy(address) {
			t.Errorf("the loop was sampled at %#x, outside the copies", address)
		}
	}
}

// addressInProfile reads lines such as "3: 0x4a1b20 M=1 main.f file.go:7" from pprof's raw listing.
func addressInProfile(t *testing.T, raw, function string) uint64 {
	t.Helper()
	for line := range strings.Lines(raw) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == function {
			address, err := strconv.ParseUint(fields[1], 0, 64)
			must(t, err)
			return address
		}
	}
	t.Fatalf("no location is in %s:\n%s", function, raw)
	return 0
}
