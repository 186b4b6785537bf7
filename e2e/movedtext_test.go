package e2e

import (
	"debug/elf"
	"fmt"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/testkit/perftest"
)

// textMover returns the setting that makes a program move its code when it starts.
func textMover(t *testing.T) string {
	t.Helper()
	library := tempFile(t, "mover.so")
	tool(t, nil, "gcc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "testdata/fixtures/move_text.c", "-o", library)
	return "LD_PRELOAD=" + library
}

// A trace takes its mappings from the running process, as temper record does when it attaches.
func TestTextThatWasMovedBeforeTheRecording(t *testing.T) {
	t.Parallel()
	mover := textMover(t)
	for _, build := range []string{"gcc -O2 pie", "gcc -O2 nopie", "clang-22 -O2 pie lld",
		"gcc -O2 pie -Wl,-z,noseparate-code"} {
		for _, file := range []string{"", libraryName} {
			t.Run(build+" "+file, func(t *testing.T) {
				t.Parallel()
				c := workloadConfig(build)
				if file != "" {
					c.library, c.parts = c.parts[0], nil
				}
				p := buildProgram(t, c)
				module := programAt(p.modules[len(p.modules)-1].path)
				want := graphsOf(t, module, traced(t, p.executable(), deepStack, shortRun))
				for _, memory := range []string{"anonymous", "memfd"} {
					recording := traced(t, p.executable(), deepStack, shortRun, mover, "MOVE_TO="+memory,
						"MOVE_FILE="+file)
					shown := temper(t, nil, "profile", "show", recording).stdout
					if !strings.Contains(shown, "moved to anonymous") {
						t.Errorf("the code was not moved to %s memory:\n%s", memory, shown)
					}
					checkSameGraphs(t, graphsOf(t, module, recording), want)
				}
			})
		}
	}
}

func TestTextThatIsMovedDuringTheRecording(t *testing.T) {
	t.Parallel()
	perftest.NeedSampling(t)
	p, recording := buildWorkload(t, "gcc -O2 pie"), tempFile(t, "perf.data")
	temper(t, nil, "record", "-o", recording, "--", "env", textMover(t), "MOVE_TO=anonymous", longRun, p.executable())
	optimizedWorkload(t, p, "--profile", recording)
}

// instructionsIn returns the addresses at which the instructions of a function start.
func instructionsIn(t *testing.T, executable, function string) (addresses []uint64) {
	t.Helper()
	listing := tool(t, nil, "objdump", "--no-show-raw-insn", "--disassemble="+function, executable)
	for line := range strings.Lines(listing) {
		var address uint64
		if _, err := fmt.Sscanf(line, "%x:", &address); err == nil {
			addresses = append(addresses, address)
		}
	}
	if len(addresses) < 8 {
		t.Fatalf("%s has %d instructions", function, len(addresses))
	}
	return addresses
}

// recordingOf returns the path of a recording of one process, which has one sample at each address.
func recordingOf(t *testing.T, addresses []uint64, mappings ...perfdata.Mapping) string {
	t.Helper()
	const pid = 7
	file := perftest.New(perftest.Cycles(0))
	for i, m := range mappings {
		m.PID = pid
		file.Map(uint64(i+1), m)
	}
	for _, address := range addresses {
		file.Sample(perftest.Sample{PID: pid, Time: 100, IP: address})
	}
	return fileOf(t, file.Bytes())
}

// textMapping returns how a fixed-address program's code is mapped, under some path.
func textMapping(t *testing.T, executable, path string) perfdata.Mapping {
	t.Helper()
	for _, s := range openImage(t, executable).segments(elf.PT_LOAD) {
		if s.Flags&elf.PF_X != 0 {
			return perfdata.Mapping{Start: s.Vaddr, Size: s.Memsz, Offset: s.Off, Path: path}
		}
	}
	t.Fatal("there is no code")
	return perfdata.Mapping{}
}

func TestOnlyTheProgramsOwnCodeIsTakenFromAnonymousMemory(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 nopie")
	text := textMapping(t, p.executable(), p.executable())
	own := append(instructionsIn(t, p.executable(), "dispatch"), instructionsIn(t, p.executable(), "main")...)
	var generated []uint64
	for i := range uint64(40) {
		generated = append(generated, own[0]+3*i)
	}
	over := func(path string, huge bool) perfdata.Mapping {
		return perfdata.Mapping{Start: text.Start, Size: text.Size, Path: path, Huge: huge}
	}
	for name, mappings := range map[string][]perfdata.Mapping{
		"anonymous":     {text, over("//anon", false)},
		"huge":          {text, over("/anon_hugepage (deleted)", false)},
		"memfd":         {text, over("/memfd:text (deleted)", false)},
		"hugetlbfs":     {text, over("/mnt/pages/text", true)},
		"recorded late": {over("//anon", false)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if share := shareOf(graphsOf(t, p, recordingOf(t, own, mappings...)), "dispatch"); share == 0 {
				t.Error("dispatch has no samples")
			}
			got := tryTemper(t, nil, "optimize", p.executable(), "-o", tempFile(t, "output"),
				"--profile", recordingOf(t, generated, mappings...), "--profiled-binary", p.executable())
			if got.status != 1 || !strings.Contains(got.stderr, "as a JIT's code does") {
				t.Errorf("with generated code, status %d: %s", got.status, got.stderr)
			}
		})
	}
}
