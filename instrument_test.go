package temper

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// counted is a counting copy of a C program.
type counted struct {
	*testing.T
	original, program, file string
}

func newCounted(t *testing.T, flags ...string) counted {
	return newCountedFrom(t, "testdata/counted.c", flags...)
}

func newCountedFrom(t *testing.T, source string, flags ...string) counted {
	t.Parallel()
	dir := t.TempDir()
	c := counted{t, filepath.Join(dir, "original"), filepath.Join(dir, "counting"), filepath.Join(dir, "counts")}
	flags = append(flags, "-O2", "-pthread", source, "-o", c.original)
	testenv.Output(t, testenv.Need(t, "gcc"), flags...)
	opts := InstrumentOptions{Output: c.program, Counts: c.file}
	if _, err := Instrument(t.Context(), c.original, opts, nil); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c counted) run(how string) {
	c.Helper()
	if out, err := exec.Command(c.program, how).CombinedOutput(); len(out) > 0 || (err != nil) != (how == "kill") {
		c.Errorf("%s: %v, %s", how, err, out)
	}
}

// function returns a function's record, which has no blocks if it did not run.
func (c counted) function(name string) profile.Function {
	c.Helper()
	file, err := os.ReadFile(c.file)
	if err != nil {
		c.Fatal(err)
	}
	p, err := counts.Decode(file)
	if err != nil {
		c.Fatal(err)
	}
	if i := slices.IndexFunc(p.Functions, func(f profile.Function) bool { return f.Name == name }); i >= 0 {
		return p.Functions[i]
	}
	return profile.Function{}
}

func (c counted) entries(name string) uint64 {
	if f := c.function(name); len(f.Edges) > 0 {
		return f.Edges[0].Count.Value
	}
	return 0
}

func (c counted) wantEntries(want map[string]uint64) {
	c.Helper()
	for name, n := range want {
		if got := c.entries(name); got != n {
			c.Errorf("%s was entered %d times, want %d", name, got, n)
		}
	}
}

func TestCountsAreExact(t *testing.T) {
	c := newCounted(t)
	c.run("return")
	c.wantEntries(map[string]uint64{"main": 1, "work": 1, "even": 75, "odd": 25, "once": 0})

	work := c.function("work")
	calls := map[uint64]uint64{}
	for _, call := range work.Calls {
		calls[call.Target] += work.Blocks[call.Block].Count.Value
	}
	if even, odd := calls[c.function("even").Addr], calls[c.function("odd").Addr]; even != 75 || odd != 25 {
		t.Errorf("work called even %d and odd %d times", even, odd)
	}
	outflow := map[int32]uint64{}
	for _, e := range work.Edges {
		outflow[e.From] += e.Count.Value
	}
	for i, b := range work.Blocks {
		if out, goesOn := outflow[int32(i)]; !b.Count.Known || goesOn && out != b.Count.Value {
			t.Errorf("block %d has the count %v, and its edges %d", i, b.Count, out)
		}
	}
}

func TestCountsSurviveAnyEndingAndAddUp(t *testing.T) {
	skipIfShort(t)
	c := newCounted(t)
	for i, how := range []string{"return", "_exit", "kill"} {
		c.run(how)
		c.wantEntries(map[string]uint64{"main": uint64(i + 1), "odd": 25 * uint64(i+1)})
	}
}

func TestCountsOfBothSidesOfAForkAreKeptOnce(t *testing.T) {
	skipIfShort(t)
	c := newCounted(t)
	c.run("fork")
	c.wantEntries(map[string]uint64{"main": 1, "work": 2, "odd": 50})
}

func TestCountsFromBeforeTheFileIsMappedAreKept(t *testing.T) {
	skipIfShort(t)
	c := newCounted(t, "-Wl,-z,now")
	c.run("return")
	c.run("return")
	c.wantEntries(map[string]uint64{"resolver": 2})
}

func TestManyProcessesCreateAndShareOneFile(t *testing.T) {
	skipIfShort(t)
	c := newCounted(t, "-Wl,-z,now")
	const processes = 40
	script := "exec 2>&1;" + strings.Repeat(` "$0" return &`, processes) + " wait"
	if out := testenv.Output(t, "sh", "-c", script, c.program); out != "" {
		t.Error(out)
	}
	// Early counts are added atomically, so this shows that every process mapped the same file.
	c.wantEntries(map[string]uint64{"resolver": processes})
	if left, _ := filepath.Glob(c.file + "?*"); len(left) > 0 {
		t.Errorf("%v are left behind", left)
	}
}

func TestThreadsLoseNoBlock(t *testing.T) {
	skipIfShort(t)
	c := newCounted(t)
	c.run("threads")
	c.wantEntries(map[string]uint64{"once": 1})
	const inAdvance = 64 * 255 // the most that the banks can add
	if n := c.entries("odd"); n == 0 || n > 500025+inAdvance {
		t.Errorf("odd was entered %d times", n)
	}
	output := c.original + ".fast"
	opts := Options{Output: output, Profiles: []string{c.file}}
	if _, err := Optimize(t.Context(), c.original, opts, nil); err != nil {
		t.Fatal(err)
	}
	if got, want := testenv.Output(t, output, "threads"), testenv.Output(t, c.original, "threads"); got != want {
		t.Errorf("the optimized program prints %q, want %q", got, want)
	}
}

func TestCodeAfterACallThatDidNotReturnIsZero(t *testing.T) {
	c := newCounted(t)
	c.run("longjmp")
	f := c.function("interrupted")
	for _, call := range f.Calls {
		want := cfg.Known(0)
		if call.Target == c.function("leave").Addr {
			want = cfg.Known(1)
		}
		if got := f.Blocks[call.Block].Count; got != want {
			t.Errorf("the call at %#x has the count %v, want %v", call.Addr, got, want)
		}
	}
	if len(f.Calls) < 2 {
		t.Errorf("interrupted has %d calls", len(f.Calls))
	}
}

func TestBlockThatAFaultCutShortIsNotZero(t *testing.T) {
	c := newCounted(t)
	c.run("fault")
	ran := uint64(0)
	for _, b := range c.function("faulting").Blocks {
		ran += b.Count.Value
	}
	if ran != 2 {
		t.Errorf("%d blocks ran, want the entry and the one with the fault", ran)
	}
}

func TestBlocksThatCouldNotBeCountedAreUnknown(t *testing.T) {
	c := newCounted(t)
	c.run("threaded")
	blocks := c.function("threaded").Blocks
	if !slices.ContainsFunc(blocks, func(b profile.Block) bool { return !b.Count.Known }) ||
		slices.ContainsFunc(blocks, func(b profile.Block) bool { return b.Count == cfg.Known(0) }) {
		t.Errorf("a block that ran in the original reads as zero: %+v", blocks)
	}
}
