package report

import (
	"context"
	"debug/elf"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

const callerAndLeaf = `
	.globl _start
	.type _start, @function
_start:	.cfi_startproc
	push %rbx
	call leaf
	call *%rbx
	pop %rbx
	ret
	.cfi_endproc
	.size _start, .-_start
	.type leaf, @function
leaf:	.cfi_startproc
	inc %eax
	ret
	.cfi_endproc
	.size leaf, .-leaf
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inlined returns a rewrite in which the leaf has a copy of its own, and another in its caller's. Each ran 10 times.
func inlined(t *testing.T) (*written, []*function) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	check(t, os.WriteFile(path+".s", []byte(callerAndLeaf), 0o600))
	testenv.Output(t, testenv.Need(t, "gcc"), "-nostdlib", "-pie", path+".s", "-o", path)
	image, err := elfimage.Open(path)
	check(t, err)
	t.Cleanup(image.Close)
	program, err := lift.Survey(t.Context(), parallel.NewBudget(0), image)
	check(t, err)
	both := []*lift.Function{&program.Functions[0], &program.Functions[1]}
	graphs, err := program.Graphs(t.Context(), both, lift.ForLayout)
	check(t, err)
	var functions []*function
	for _, g := range graphs {
		counts := attach.NewCounts(g)
		counts.Blocks = slices.Repeat([]cfg.Count{cfg.Known(10)}, len(g.Blocks))
		functions = append(functions, &function{
			addr:     g.Function.Addr,
			symbol:   program.Name(g.Function),
			lifted:   g.Function,
			graph:    g,
			inferred: counts,
		})
	}

	w := elfimage.NewWriter(image, program.Referenced)
	code := slices.Concat(
		[]byte{0x53, 0x6a, 0, 0xeb, 0}, // the caller opens a frame, and jumps to the inlined code
		[]byte{0xff, 0xc0, 0xeb, 0},    // which jumps to where the call returns
		[]byte{0x41, 0x5b, 0xff, 0xd3, 0x5b, 0xc3},
		[]byte{0xff, 0xc0, 0xc3},
	)
	hot := w.Add(origin.HotSection, elf.PF_R|elf.PF_X, lineSize).Fill(code)
	at, caller, leaf := uint32(hot.Addr), uint32(functions[0].addr), uint32(functions[1].addr)
	origins, err := (&origin.Map{Contexts: []origin.Context{{Call: caller + 1}}, Spans: []origin.Span{
		{New: at, Old: caller, Kind: origin.Copied},
		{New: at + 1, Old: caller + 1, Kind: origin.OpensFrame},
		{New: at + 3, Old: leaf, Kind: origin.Inserted, Context: 1},
		{New: at + 5, Old: leaf, Kind: origin.Copied, Context: 1},
		{New: at + 7, Old: leaf + 2, Kind: origin.Inserted, Context: 1},
		{New: at + 9, Old: caller + 1, Kind: origin.ClosesFrame, Depth: 8},
		{New: at + 11, Old: caller + 6, Kind: origin.Copied},
		{New: at + 15, Old: leaf, Kind: origin.Copied},
		{New: at + 18},
	}}).Encode()
	check(t, err)
	w.Add(origin.Section, elf.PF_R, 1).Fill(origins)
	file, err := w.Bytes()
	check(t, err)
	read, err := readWritten(program, file)
	check(t, err)
	read.findCopies(functions)
	read.findPieces()
	return read, functions
}

func TestNewOrderShowsACopyInsideAnother(t *testing.T) {
	w, functions := inlined(t)
	for i, want := range []string{
		"[0 B0 0] push %rbx; pushq $0x0; jmp B0 of leaf; [-1 B0 of leaf 2] inc %eax; jmp rest of B0; " +
			"[0 rest of B0 0] pop %r11; call *%rbx; pop %rbx; retq; ",
		"[0 B0 2] inc %eax; retq; ",
	} {
		d, got := describe(w, functions[i]), ""
		for _, r := range d.New {
			got += fmt.Sprintf("[%d %s %d] ", r.Block, r.Label, r.Copies)
			for _, l := range r.Lines {
				got += strings.Join(strings.Fields(d.Texts[l[1]]), " ") + "; "
			}
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", functions[i].symbol, got, want)
		}
	}
}

func TestTargetsAreNamedByWhereTheyLie(t *testing.T) {
	w, functions := inlined(t)
	caller, leaf, hot := functions[0], functions[1], w.hot.Addr
	for _, c := range []struct {
		listed *function
		target uint64
		want   string
	}{
		{caller, hot, "B0"},
		{caller, hot + 5, "B0 of leaf"},
		{caller, hot + 9, "rest of B0"},
		{caller, hot + 15, "leaf"},
		{caller, hot + 17, "rest of B0 of leaf in its own copy"},
		{caller, caller.addr, "B0 in the original"},
		{caller, leaf.addr, "leaf"},
		{caller, leaf.addr + 2, "rest of B0 of leaf in the original"},
		{leaf, hot + 5, "B0 of leaf"}, // as where a function is inlined into itself
	} {
		if got := newLister(w, c.listed).nameNew(c.target); got != c.want {
			t.Errorf("%s names %#x %q, want %q", c.listed.symbol, c.target, got, c.want)
		}
	}
}

func TestRangesHoldTheOldCodeAndTheCopy(t *testing.T) {
	w, functions := inlined(t)
	w.findRanges(functions)
	leaf, hot := functions[1], w.hot.Addr
	if want := []addressRange{{leaf.addr, leaf.addr + 3}, {hot + 15, hot + 18}}; !slices.Equal(leaf.ranges, want) {
		t.Errorf("the leaf has %x, want %x", leaf.ranges, want)
	}
}

func TestFunctionThatRanLacksNoCounts(t *testing.T) {
	f := &lift.Function{Addr: 0x1000}
	c := catalog{allowed: map[*lift.Function]bool{f: true}, records: map[uint64][]*profile.Function{f.Addr: {{}}}}
	if got := c.whyNoCopy(f); got != notProved {
		t.Errorf("a function that ran and was not left out has the reason %q", got)
	}
}

func TestOldOrderShowsTheTargetsOfAnIndirectCall(t *testing.T) {
	w, functions := inlined(t)
	caller, leaf := functions[0], functions[1]
	caller.inferred.Targets = []profile.Target{{Site: caller.addr + 6, Addr: leaf.addr, Count: 9}}
	d := describe(w, caller)
	if got := d.Texts[d.Old[0].Lines[2][1]]; !strings.HasSuffix(got, "*%rbx  # 90% leaf") {
		t.Errorf("the call is listed as %q", got)
	}
}

func TestCopiesShareTheirBlocksCount(t *testing.T) {
	w, functions := inlined(t)
	before, after := newFootprint(oldExtents(functions)), newFootprint(w.extents(functions))
	if before.executed != 70 || math.Abs(after.executed-70) > 1e-9 {
		t.Errorf("%v instructions ran before and %v after, want 70", before.executed, after.executed)
	}
}

func TestDetailsStopWhereTheRoomEnds(t *testing.T) {
	w, functions := inlined(t)
	all, err := packDetails(t.Context(), w, functions, maxSize)
	check(t, err)
	want := func(room int, details ...string) {
		t.Helper()
		got, err := packDetails(t.Context(), w, functions, room)
		check(t, err)
		if !slices.Equal(got, details) {
			t.Errorf("%d bytes hold %q, want %q", room, got, details)
		}
	}
	room := len(all[0]) + len(all[1])
	want(room, all[0], all[1])
	want(room-1, all[0], "")
	want(0, all[0], "")
	functions[0].skip = ruledOut
	want(room-1, "", all[1])

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := packDetails(ended, w, functions, maxSize); err == nil {
		t.Error("the work went on after its context ended")
	}
}
