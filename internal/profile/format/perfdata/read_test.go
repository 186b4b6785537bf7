package perfdata_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/testkit/perftest"
)

type (
	sample = perftest.Sample
	branch = perftest.Branch
)

const (
	inKernel      = 0xffffffff81000000
	kernelContext = 1<<64 + unix.PERF_CONTEXT_KERNEL
	userContext   = 1<<64 + unix.PERF_CONTEXT_USER
)

func read(t testing.TB, file []byte) *profile.Recording {
	t.Helper()
	r, err := perfdata.Read(t.Context(), bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// dump has a line for each module and kind of count, with places in hexadecimal and * for elsewhere.
func dump(r *profile.Recording) []string {
	var lines []string
	for _, m := range r.Modules {
		name := strings.TrimSuffix(fmt.Sprintf("%s#%x", m.Path, m.BuildID), "#")
		lines = slices.Concat(lines, dumpCounts(name+" samples", m.Samples), dumpCounts(name+" callers", m.Callers),
			dumpCounts(name+" branches", m.Branches), dumpCounts(name+" runs", m.Runs))
	}
	return lines
}

func dumpCounts[K profile.Place | profile.Pair](label string, counts map[K]uint64) []string {
	plain := strings.NewReplacer("ffffffffffffffff", "*", "{", "", "}", "", " ", "-")
	var entries []string
	for key, count := range counts {
		entries = append(entries, plain.Replace(fmt.Sprintf("%x:%d", key, count)))
	}
	slices.Sort(entries)
	if len(entries) == 0 {
		return nil
	}
	return []string{label + " " + strings.Join(entries, " ")}
}

// want checks both forms of a file.
func want(t *testing.T, f *perftest.File, lines ...string) *profile.Recording {
	t.Helper()
	r := read(t, f.Bytes())
	if got := dump(r); !slices.Equal(got, lines) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(lines, "\n"))
	}
	if piped := read(t, f.Pipe()); !reflect.DeepEqual(piped, r) {
		t.Errorf("the pipe form gives\n%s", strings.Join(dump(piped), "\n"))
	}
	return r
}

func page(pid uint32, start uint64, path string) perfdata.Mapping {
	return perfdata.Mapping{PID: pid, Start: start, Size: 0x1000, Path: path}
}

// started returns a file in which process 1 has /a at 0x1000 and /b at 0x2000.
func started(events ...perfdata.Event) *perftest.File {
	f := perftest.New(events...)
	f.Exec(1, 1, "a")
	f.Map(2, page(1, 0x1000, "/a"))
	f.Map(3, page(1, 0x2000, "/b"))
	return f
}

func TestForkInheritsAndExecClears(t *testing.T) {
	f := started(perftest.Cycles(0))
	f.Fork(10, 2, 2, 1)
	f.Map(11, page(1, 0x1000, "/parent-only"))
	f.Sample(sample{PID: 2, Time: 12, IP: 0x1001})
	f.Exec(13, 2, "c")
	f.Map(14, page(2, 0x1000, "/c"))
	f.Sample(sample{PID: 2, Time: 15, IP: 0x1002})
	f.Sample(sample{PID: 2, Time: 16, IP: 0x2003})
	f.Sample(sample{PID: 1, Time: 17, IP: 0x2004})
	f.Sample(sample{PID: 9, Time: 18, IP: 0x2005})
	if r := want(t, f, "/a samples 1:1", "/b samples 4:1", "/c samples 2:1"); r.Samples != 5 {
		t.Errorf("got %d samples in all, want 5", r.Samples)
	}
}

func TestMappingReplacesWhatItCovers(t *testing.T) {
	f := started(perftest.Cycles(0))
	f.Map(4, perfdata.Mapping{PID: 1, Start: 0x1400, Size: 0x100, Offset: 0x7000, Path: "/inside"})
	f.Map(5, perfdata.Mapping{PID: 1, Start: 0x1f00, Size: 0x200, Path: "/across"})
	for _, ip := range []uint64{0xfff, 0x13ff, 0x1400, 0x1500, 0x1f00, 0x20ff, 0x2100, 0x3000} {
		f.Sample(sample{PID: 1, Time: 6, IP: ip})
	}
	f.Map(7, perfdata.Mapping{PID: 1, Start: 0x1000, Size: 0x2000, Path: "/over-all"})
	f.Sample(sample{PID: 1, Time: 8, IP: 0x2100})
	want(t, f, "/a samples 3ff:1 500:1", "/across samples 0:1 1ff:1", "/b samples 100:1", "/inside samples 7000:1",
		"/over-all samples 1100:1")
}

func TestMemoryInPlaceOfAFileKeepsItsOffsets(t *testing.T) {
	f := perftest.New(perftest.Cycles(0))
	f.Map(1, perfdata.Mapping{PID: 1, Start: 0x5000, Size: 0x2000, Offset: 0x1000, Path: "/a"})
	for time := range uint64(2) { // the kernel tells of it again at each change of its protection
		f.Map(2+time, perfdata.Mapping{PID: 1, Start: 0x6000, Size: 0x2000, Path: "//anon"})
	}
	f.Fork(4, 2, 2, 1)
	for _, ip := range []uint64{0x5001, 0x6002} {
		f.Sample(sample{PID: 2, Time: 5, IP: ip})
	}
	f.Map(6, perfdata.Mapping{PID: 1, Start: 0x9000, Size: 0x1000, Path: "//anon"})
	f.Sample(sample{PID: 1, Time: 7, IP: 0x9003})
	want(t, f, "//anon samples 9003:1", "/a samples 1001:1", "/a (moved to anonymous memory) samples 2002:1")
}

func TestMemoryBehindWhatIsLeftOfAFileContinuesIt(t *testing.T) {
	f := perftest.New(perftest.Cycles(0))
	f.Map(0, perfdata.Mapping{PID: 1, Start: 0x1ff000, Size: 0x1000, Offset: 0x1000, Path: "/a"})
	f.Map(0, perfdata.Mapping{PID: 1, Start: 0x200000, Size: 0x200000, Path: "//anon"})
	f.Sample(sample{PID: 1, Time: 1, IP: 0x200004})
	want(t, f, "/a (moved to anonymous memory) samples 2004:1")
}

func TestRecordsTakeEffectInOrderOfTime(t *testing.T) {
	f := started(perftest.Cycles(unix.PERF_SAMPLE_CALLCHAIN))
	f.Sample(sample{PID: 1, Time: 30, IP: 0x1001, Chain: []uint64{userContext, 0x1001, 0x1011}})
	f.Round()
	f.Map(20, page(1, 0x1000, "/later"))
	f.Sample(sample{PID: 1, Time: 40, IP: 0x1003, Chain: []uint64{userContext, 0x1003, 0x1031}})
	f.Sample(sample{PID: 1, Time: 10, IP: 0x1002})
	f.Round()
	f.Map(35, page(1, 0x1000, "/last"))
	want(t, f, "/a samples 2:1", "/last samples 3:1", "/last callers 30:1", "/later samples 1:1", "/later callers 10:1")
}

func TestFileOrderHoldsWhereMappingsHaveNoTime(t *testing.T) {
	e := perftest.Cycles(0)
	e.Attr.Bits &^= unix.PerfBitSampleIDAll
	f := started(e)
	f.Sample(sample{PID: 1, Time: 5, IP: 0x1001})
	f.Map(0, page(1, 0x1000, "/later"))
	f.Sample(sample{PID: 1, Time: 6, IP: 0x1002})
	want(t, f, "/a samples 1:1", "/later samples 2:1")
}

func TestFileWithoutRoundsIsOrderedPiecewise(t *testing.T) {
	f := started(perftest.Cycles(0))
	for time := uint64(1000); time <= 300_000; time += 1000 {
		for i := range uint64(1000) {
			f.Sample(sample{PID: 1, Time: time + i, IP: 0x1000 + time/1000%2})
		}
		f.Map(time, page(1, 0x1000, []string{"/even", "/odd"}[time/1000%2]))
	}
	want(t, f, "/even samples 0:150000", "/odd samples 1:150000")
}

func TestOnlyEndedProcessesAreForgotten(t *testing.T) {
	f := started(perftest.Cycles(0))
	f.Fork(4, 1, 2, 1)
	f.Exit(5, 1, 1)
	for pid := uint32(10); pid < 5000; pid++ {
		f.Fork(uint64(pid), pid, pid, 1)
		f.Exit(uint64(pid), pid, pid)
	}
	for i, pid := range []uint32{1, 10, 4999} {
		f.Sample(sample{PID: pid, Time: 6000, IP: 0x1000 + uint64(i)})
	}
	want(t, f, "/a samples 0:1 2:1")
}

func TestBuildIDs(t *testing.T) {
	f := started(perftest.Cycles(0))
	f.BuildIDs["/a"] = []byte{1, 2}
	for i, id := range [][]byte{{1, 2}, {3}} {
		m := page(1, 0x3000+0x1000*uint64(i), "/a")
		m.BuildID = id
		f.Map(4, m)
	}
	for _, ip := range []uint64{0x1001, 0x2002, 0x3001, 0x4004} {
		f.Sample(sample{PID: 1, Time: 5, IP: ip})
	}
	want(t, f, "/a#0102 samples 1:2", "/a#03 samples 4:1", "/b samples 2:1")
}

func TestCallChains(t *testing.T) {
	f := started(perftest.Cycles(unix.PERF_SAMPLE_CALLCHAIN))
	userChain := []uint64{userContext, 0x1001, 0x1011, 0x2021, 0x1011, 0x2000, 0}
	f.Sample(sample{PID: 1, Time: 5, IP: 0x1001, Chain: userChain})
	kernelChain := []uint64{kernelContext, inKernel, inKernel + 9, userContext, 0x2005, 0x1011}
	f.Sample(sample{PID: 1, Time: 6, IP: inKernel, InKernel: true, Chain: kernelChain})
	want(t, f, "/a samples 1:1", "/a callers 10:2 fff:1", "/b callers 20:1",
		"[kernel.kallsyms] samples ffffffff81000000:1")
}

func TestCallChainsLinkEachCallToTheFrameBelow(t *testing.T) {
	f := started(perftest.Cycles(unix.PERF_SAMPLE_CALLCHAIN))
	recursive := []uint64{userContext, 0x1001, 0x1011, 0x1011, 0x1011, 0x2021}
	f.Sample(sample{PID: 1, Time: 5, IP: 0x1001, Chain: recursive})
	var got []string
	for _, m := range read(t, f.Bytes()).Modules {
		got = append(got, dumpCounts(m.Path, m.Links)...)
	}
	if want := []string{"/a *-10:1 10-10:1 10-1:1", "/b 20-*:1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStatusFlagsAreKeptIfTheyBelongToTheSampledInstruction(t *testing.T) {
	const stackPointer, zeroAndOthers = 1 << 7, 0x246
	for bits, want := range map[uint64]map[profile.State]uint64{
		0:                         {{Place: 1, Flags: 0x44}: 1},
		unix.PerfBitPreciseIPBit2: {},
	} {
		e := perftest.Cycles(unix.PERF_SAMPLE_REGS_USER)
		e.Attr.Sample_regs_user = stackPointer | perfdata.FlagsRegister
		e.Attr.Bits |= bits
		f := started(e)
		f.Sample(sample{PID: 1, Time: 5, IP: 0x1001, Registers: []uint64{0x7000, zeroAndOthers}})
		f.Sample(sample{PID: 1, Time: 6, IP: 0x1002})
		f.Sample(sample{PID: 1, Time: 7, IP: 0x1003, Registers: []uint64{0x7000, 0x40}}) // no flags of user code
		if m := read(t, f.Bytes()).Modules[0]; len(m.Samples) != 3 || !maps.Equal(m.States, want) {
			t.Errorf("with the bits %#x, the samples are %v and their states %v", bits, m.Samples, m.States)
		}
	}
}

func TestInterruptsWhoseOtherEndIsHidden(t *testing.T) {
	e := perftest.Cycles(unix.PERF_SAMPLE_BRANCH_STACK)
	f := started(e)
	stack := []branch{{From: 0x1030, To: 0x1000}, {To: 0x1028}, {From: 0x1028}, {From: 0x1050, To: 0x1020}}
	f.Sample(sample{PID: 1, Time: 5, IP: 0x1000, Branches: stack})
	want(t, f, "/a samples 0:1", "/a branches 30-0:1 50-20:1", "/a runs 20-30:1")
}

func TestATraceAloneIsRefused(t *testing.T) {
	const auxTraceInfo, coreSight, armSPE = 70, 3, 4
	for kind, advice := range map[uint64]string{coreSight: "ETM.*--itrace=i10000il", armSPE: "SPE.*--itrace=i1i "} {
		f := started(perftest.Cycles(0))
		f.Add(perfdata.Record(auxTraceInfo, 0, perfdata.Words(kind, 0)))
		_, err := perfdata.Read(t.Context(), bytes.NewReader(f.Bytes()))
		if !regexp.MustCompile(advice).MatchString(fmt.Sprint(err)) {
			t.Errorf("got %v, want %s", err, advice)
		}
		f.Sample(sample{PID: 1, Time: 5, IP: 0x1000})
		want(t, f, "/a samples 0:1")
	}
}

func TestBranchStacks(t *testing.T) {
	stack := []branch{
		{From: 0x2020, To: 0x1040}, {From: 0x1030, To: 0x2010}, // a call of /b
		{From: inKernel + 8, To: 0x1028}, {From: 0x1028, To: inKernel}, // an interrupt
		{From: 0x1050, To: 0x1020}, {From: 0x1008, To: 0x1060}, // no run goes backwards
		{From: 0x9000, To: 0x1000},
	}
	const (
		inA    = "/a branches *-0:1 *-40:1 30-*:1 50-20:1 8-60:1"
		inB    = "/b branches *-10:1 20-*:1"
		kernel = "[kernel.kallsyms] branches *-ffffffff81000000:1 ffffffff81000008-*:1"
	)
	withRuns := []string{
		inA,
		"/a runs 0-8:1 20-30:1",
		inB,
		"/b runs 10-20:1",
		kernel,
		"[kernel.kallsyms] runs ffffffff81000000-ffffffff81000008:1",
	}
	for branchType, lines := range map[uint64][]string{
		unix.PERF_SAMPLE_BRANCH_ANY: withRuns,
		unix.PERF_SAMPLE_BRANCH_ANY | unix.PERF_SAMPLE_BRANCH_HW_INDEX | unix.PERF_SAMPLE_BRANCH_COUNTERS: withRuns,
		unix.PERF_SAMPLE_BRANCH_ANY_CALL: {inA, inB, kernel},
		unix.PERF_SAMPLE_BRANCH_CALL_STACK: {
			"/a callers 28:1 30:1 50:1 8:1", "/b callers 20:1", "[kernel.kallsyms] callers ffffffff81000008:1",
		},
	} {
		e := perftest.Cycles(unix.PERF_SAMPLE_BRANCH_STACK)
		e.Attr.Branch_sample_type = branchType
		f := started(e)
		f.Sample(sample{PID: 1, Time: 5, Branches: stack})
		if r := want(t, f, lines...); r.Samples != 1 || r.Branches != 7 {
			t.Errorf("got %d samples and %d branches, want 1 and 7", r.Samples, r.Branches)
		}
	}
}

// everyField returns a file whose two events have samples of different layouts.
func everyField() *perftest.File {
	const fields = unix.PERF_SAMPLE_IDENTIFIER | unix.PERF_SAMPLE_ADDR | unix.PERF_SAMPLE_ID |
		unix.PERF_SAMPLE_STREAM_ID | unix.PERF_SAMPLE_CPU | unix.PERF_SAMPLE_PERIOD | unix.PERF_SAMPLE_READ |
		unix.PERF_SAMPLE_CALLCHAIN | unix.PERF_SAMPLE_RAW | unix.PERF_SAMPLE_BRANCH_STACK | unix.PERF_SAMPLE_WEIGHT
	full := perftest.Cycles(fields, 7)
	full.Attr.Read_format = unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING |
		unix.PERF_FORMAT_ID | unix.PERF_FORMAT_LOST
	f := started(full, perftest.Cycles(unix.PERF_SAMPLE_IDENTIFIER, 8))
	f.BuildIDs["/b"] = []byte{0xbb}
	f.Sample(sample{
		PID: 1, Time: 5, IP: 0x1001, Counters: []uint64{100, 1, 1, 7, 0},
		Chain: []uint64{userContext, 0x1001, 0x1011}, Branches: []branch{{From: 0x1002, To: 0x1003}},
	})
	f.Round()
	f.Sample(sample{Event: 1, PID: 1, Time: 6, IP: 0x2001})
	f.Map(7, page(1, 0x2000, "/too-late"))
	return f
}

func TestEveryField(t *testing.T) {
	want(t, everyField(), "/a samples 1:1", "/a callers 10:1", "/a branches 2-3:1", "/b#bb samples 1:1")
}

func pageFaults(more uint64, id uint64) perfdata.Event {
	e := perftest.Cycles(more, id)
	e.Attr.Type, e.Attr.Config = unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_PAGE_FAULTS
	return e
}

func TestOtherEventsCountOnlyWithoutTime(t *testing.T) {
	f := started(pageFaults(unix.PERF_SAMPLE_ID, 7), perftest.Cycles(unix.PERF_SAMPLE_ID, 8))
	f.Sample(sample{Event: 0, PID: 1, Time: 5, IP: 0x1001})
	alone := *f
	alone.Events = f.Events[:1]
	want(t, &alone, "/a samples 1:1")

	f.Sample(sample{Event: 1, PID: 1, Time: 6, IP: 0x1002})
	if r := want(t, f, "/a samples 2:1"); r.Samples != 2 || !slices.Equal(r.Events, []string{"page-faults", "cycles"}) {
		t.Errorf("got %d samples of %q", r.Samples, r.Events)
	}
}

func TestGroupCountsTheMembersThatMoved(t *testing.T) {
	const fields = unix.PERF_SAMPLE_ID | unix.PERF_SAMPLE_READ
	leader := perftest.Cycles(fields, 7)
	leader.Attr.Read_format = unix.PERF_FORMAT_GROUP | unix.PERF_FORMAT_ID | unix.PERF_FORMAT_TOTAL_TIME_ENABLED
	f := started(leader, pageFaults(fields, 8))
	f.Sample(sample{PID: 1, Time: 5, IP: 0x1001, Counters: []uint64{2, 99, 1000, 7, 3, 8}})
	f.Sample(sample{PID: 1, Time: 6, IP: 0x1001, Counters: []uint64{2, 99, 2000, 7, 3, 8}})
	if r := want(t, f, "/a samples 1:2"); r.Samples != 3 {
		t.Errorf("got %d samples, want 3", r.Samples)
	}
}

func TestUnknownRecordsAndPayloadsAreSkipped(t *testing.T) {
	const tracingData, auxTrace = 66, 71
	f := started(perftest.Cycles(0))
	f.Add(perfdata.Record(4242, 0, make([]byte, 24)))
	f.Add(append(perfdata.Record(tracingData, 0, perfdata.Words(16)), make([]byte, 16)...))
	f.Add(append(perfdata.Record(auxTrace, 0, perfdata.Words(1<<20, 0, 0, 0, 0)), make([]byte, 1<<20)...))
	f.Sample(sample{PID: 1, Time: 5, IP: 0x1001})
	want(t, f, "/a samples 1:1")
}

func TestAnyStreamWillDo(t *testing.T) {
	file := everyField().Bytes()
	got, err := perfdata.Read(t.Context(), iotest.OneByteReader(bytes.NewReader(file)))
	if err != nil || !reflect.DeepEqual(got, read(t, file)) {
		t.Errorf("byte by byte: got %v and error %v", got, err)
	}
	broken := errors.New("broken")
	_, err = perfdata.Read(t.Context(), io.MultiReader(bytes.NewReader(file[:500]), iotest.ErrReader(broken)))
	if !errors.Is(err, broken) {
		t.Errorf("got error %v, want the stream's", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = perfdata.Read(ctx, bytes.NewReader(file))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v, want the context's", err)
	}
}

func TestMatches(t *testing.T) {
	for head, matches := range map[string]bool{
		"PERFILE2\x68":         true,
		"2ELIFREP":             true,
		"PERFILE":              false,
		"":                     false,
		"no_lbr\n1 main 0 1\n": false,
	} {
		if got := perfdata.Matches([]byte(head)); got != matches {
			t.Errorf("%q: got %v", head, got)
		}
	}
}
