package temper

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// emulated is startUp for AArch64. Its scripts start a program with $RUN.
type emulated struct{ startUp }

func newEmulated(t *testing.T) emulated {
	t.Parallel()
	return emulated{startUp{t, t.TempDir()}}
}

// copyOf builds a source, and makes a counting copy of it.
func (e emulated) copyOf(source, name string, opts InstrumentOptions, flags ...string) {
	flags = append([]string{"-O2", source, "-o", e.path(name + ".original")}, flags...)
	testenv.Output(e, testenv.AArch64.Tool(e, "gcc"), flags...)
	e.instrument(name, opts)
}

func (e emulated) into(name string) InstrumentOptions { return InstrumentOptions{Counts: e.path(name)} }

func (e emulated) printed(script string) string {
	e.Helper()
	return e.output("sh", "-ec", "RUN='"+strings.Join(testenv.AArch64.Launcher(e), " ")+"'; "+script)
}

func (e emulated) run(script, want string) {
	e.Helper()
	if got := e.printed(script); got != want {
		e.Errorf("%s\nprinted %q\nwant    %q", script, got, want)
	}
}

func (e emulated) counted(name string) counted { return counted{T: e.T, file: e.path(name)} }

// wantTargets checks that a function's indirect calls went to some functions, each about so often.
func (c counted) wantTargets(caller string, want map[string]float64) {
	c.Helper()
	got := map[uint64]float64{}
	for _, target := range c.function(caller).Targets {
		got[target.Addr] += float64(target.Count)
	}
	if len(got) != len(want) {
		c.Errorf("%s has the targets %v, want %v", caller, got, want)
	}
	for callee, calls := range want {
		if sampled := got[c.function(callee).Addr]; math.Abs(sampled-calls) > calls/10 {
			c.Errorf("%s called %s %v times, want about %v", caller, callee, sampled, calls)
		}
	}
}

func TestAArch64CountsAddUpWithEverySizeOfPages(t *testing.T) {
	e := newEmulated(t)
	e.copyOf("testdata/counted.c", "prog", e.into("counts"), "-pthread", "-Wl,-z,now")
	// The offset and the length are checked too, since an emulator may map what a kernel would not.
	e.run(`$RUN ./prog return; for size in 16384 65536; do QEMU_PAGESIZE=$size $RUN ./prog _exit; done
		od -An -tu8 -j40 -N8 counts | tr -d ' '; stat -c%s counts`, "65536\n131072\n")
	e.counted("counts").wantEntries(map[string]uint64{"resolver": 3, "main": 3, "even": 225, "odd": 75, "once": 0})
}

func TestAArch64FilesAreSharedFinishedAndRefused(t *testing.T) {
	skipIfShort(t)
	e := newEmulated(t)
	e.copyOf("testdata/counted.c", "a", e.into("counts"), "-pthread", "-Wl,-z,now")
	e.copyOf("testdata/counted.c", "b", e.into("counts"), "-pthread", "-Wl,-z,now", "-O1")
	out := e.printed(strings.Repeat("$RUN ./a return & $RUN ./b return & ", 3) + "wait")
	notice := regexp.MustCompile(`(?m)^temper: .* is for another build; counting in counts.build-\d+ instead$`)
	if len(notice.FindAllString(out, -1)) != 3 {
		t.Errorf("the processes of one build must each name their file, but they printed\n%s", out)
	}
	e.wantEntries("counts", "resolver", 3)
	e.wantEntries("counts.build-*", "resolver", 3)

	e.run("TEMPER_PROFILE=whole $RUN ./a return; head -c 4096 whole >cut; echo notes >notes", "")
	whole := e.read("whole")
	lateClaim := claimOf(bytes.Repeat([]byte{0x55}, len(whole)))
	e.write("claimed", slices.Concat(claimOf(whole), bytes.Repeat(lateClaim, len(whole)/20)))
	e.run("TEMPER_PROFILE=claimed $RUN ./a return; cmp claimed whole", "")
	for path, cause := range map[string]string{
		"missing/counts": " cannot be opened or created: its folder does not exist",
		"notes":          " is not a counts file",
		"cut":            " is truncated",
	} {
		e.run("TEMPER_PROFILE="+path+" $RUN ./a return", notCounting(path+cause))
	}
	e.run("ulimit -f 1; TEMPER_PROFILE=new $RUN ./a return",
		notCounting("new cannot be opened or created: it would pass the limit on file sizes"))
}

func TestAArch64CopiesNameFilesAsBOLTDoes(t *testing.T) {
	skipIfShort(t)
	e := newEmulated(t)
	opts := InstrumentOptions{Counts: "prof.fdata", RelativeCounts: true, DisplaceOtherBuild: true}
	e.copyOf("testdata/counted.c", "old", opts, "-pthread", "-O1")
	e.copyOf("testdata/counted.c", "new", opts, "-pthread")
	e.run("$RUN ./old return; $RUN ./new return; $RUN ./new return", "")
	e.wantEntries("prof.fdata", "main", 2)
	e.wantEntries("prof.fdata.build-*.fdata", "main", 1)

	opts.Counts, opts.PerProcess = e.path("p"), true
	e.instrument("new", opts)
	// At the limit of 1,024 files, a process takes one of them.
	e.run("$RUN ./new return & wait; mv p.$!.fdata first", "")
	for i := range 1024 {
		if err := os.Link(e.path("first"), e.path(fmt.Sprint("p.", 9000000+i, ".fdata"))); err != nil {
			t.Fatal(err)
		}
	}
	e.run("$RUN ./new return; ls p.* | wc -l", "1024\n")
	e.wantEntries("first", "main", 2)
}

func TestAArch64CopiesStartUnderBTI(t *testing.T) {
	e := newEmulated(t)
	e.copyOf("testdata/unmarked.s", "prog", e.into("counts"), "-static", "-nostdlib")
	e.run("$RUN ./prog", "")
	e.wantEntries("counts", "_start", 1)

	e.copyOf("testdata/branches.c", "lib.so", e.into("library"),
		"-shared", "-fPIC", "-nostartfiles", "-Dmain=run", "-mbranch-protection=standard", "-Wl,-z,force-bti")
	e.write("main.c", []byte("int run(int, char **); int main(int argc, char **argv) { return run(argc, argv) & 0; }"))
	testenv.Output(e, testenv.AArch64.Tool(e, "gcc"), e.path("main.c"), e.path("lib.so"), "-o", e.path("user"))
	e.run("$RUN ./user >counting; cp lib.so.original lib.so; $RUN ./user | cmp - counting", "")
	// The second thread runs the twins, which count in advance.
	e.counted("library").wantEntries(map[string]uint64{"run": 1, "work": 2, "rare": 160_000 + 128})
	e.counted("library").wantTargets("by_register", map[string]float64{"common": 96_000, "rare": 32_000})
}

func TestAArch64SetIDCopiesWriteOnlyTheirOwnFiles(t *testing.T) {
	skipIfShort(t)
	e := newEmulated(t)
	dir, err := filepath.EvalSymlinks(e.dir)
	if err != nil {
		t.Fatal(err)
	}
	e.dir = dir
	if err := os.Mkdir(e.path("folder"), 0o755); err != nil {
		t.Fatal(err)
	}
	e.copyOf("testdata/started.c", "lib.so", e.into("library"), "-DLIBRARY", "-shared", "-fPIC", "-Wl,-init,start",
		"-nostartfiles", "-mbranch-protection=standard", "-Wl,-z,force-bti")
	const libraries = testenv.AArch64Root + "/lib"
	e.copyOf("testdata/started.c", "prog", e.into("folder/counts"), e.path("lib.so"),
		"-Wl,-rpath,"+libraries+",--dynamic-linker,"+libraries+"/ld-linux-aarch64.so.1")
	e.run("mkdir named; TEMPER_PROFILE=named $RUN ./prog", "")
	e.wantEntries("named/library", "start", 1)

	// With a root of its own, the emulator would open that in place of the real one.
	const secure = "TEMPER_PROFILE=named ${RUN% -L *} ./prog set-id"
	e.run(secure+"; stat -c%a library folder/counts", "600\n600\n")
	e.wantEntries("library", "start", 1)
	e.wantEntries("folder/counts", "main", 1)
	e.run("ln folder/counts other; "+secure,
		notCounting("folder/counts has another name or owner, which is unsafe in a program that may be set-id"))
	e.run("ln -sf ../other folder/counts; "+secure,
		notCounting("folder/counts cannot be opened or created: it is a symbolic link that cannot be followed"))
	e.run("mv folder real; ln -s real folder; "+secure, notCounting("folder/counts cannot be reached without "+
		"following links, as a program that may be set-id must: a part of its path is not a folder"))
}

func TestAArch64TargetsAreSampledInEveryThread(t *testing.T) {
	e := newEmulated(t)
	e.copyOf("testdata/branches.c", "prog", e.into("counts"), "-pthread")
	// A thread's one bank adds 256 at a time from 8,192 on.
	for thread, advance := range map[string]uint64{"main": 0, "thread": 128} {
		e.run("TEMPER_PROFILE="+thread+" $RUN ./prog "+thread, e.printed("$RUN ./prog.original "+thread))
		c := e.counted(thread)
		c.wantEntries(map[string]uint64{"work": 1, "rare": 80_000 + advance})
		for _, caller := range []string{"by_register", "by_tail", "by_x14", "by_x16", "by_x30"} {
			c.wantTargets(caller, map[string]float64{"common": 48_000, "rare": 16_000})
		}
	}
}

// A conditional branch reaches 1 MiB, and so not from the start of this function to the code at its end.
func TestAArch64DetoursMayBeFarAway(t *testing.T) {
	skipIfShort(t)
	e := newEmulated(t)
	e.copyOf("testdata/branches.c", "prog", e.into("counts"), "-pthread", "-DFILLER=270000")
	e.run("$RUN ./prog", e.printed("$RUN ./prog.original"))
	c := e.counted("counts")
	c.wantEntries(map[string]uint64{"by_register": 128_000})
	c.wantTargets("by_register", map[string]float64{"common": 96_000, "rare": 32_000})
}

func TestAArch64TwinsAreLeftOutBeyondTheReachOfJumps(t *testing.T) {
	skipIfShort(t)
	e := newEmulated(t)
	// With 4 MiB left, the first copies reach, and the twins of these 50,000 counters would not.
	e.write("large.s", []byte(`.comm large, 124 << 20, 16
		.text; many: .cfi_startproc; .rept 25000; cbz x0, 1f; ldr x0, [x0]; 1: ldr x1, [x0]; .endr; ret; .cfi_endproc
		.section .note.GNU-stack, "", %progbits
	`))
	e.copyOf("testdata/threads.c", "prog", e.into("counts"), "-pthread", e.path("large.s"))
	e.run("$RUN ./prog return", "")
	e.counted("counts").wantEntries(map[string]uint64{"rare": 400_000})
}

func TestAArch64GoroutinesCountInBanks(t *testing.T) {
	skipIfShort(t)
	e := newEmulated(t)
	build := exec.Command(testenv.Need(t, "go"), "build", "-ldflags=-w", "-o", e.path("prog.original"),
		"testdata/goroutines/main.go")
	build.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	testenv.OutputOf(t, build)
	e.instrument("prog", e.into("counts"))
	// With one processor, no goroutine runs the twins.
	for processors, inAdvance := range map[string]uint64{"1": 0, "4": 4 * 255} {
		e.run("GOMAXPROCS="+processors+" TEMPER_PROFILE="+processors+" $RUN ./prog", strings.Repeat("125000\n", 4))
		c := e.counted(processors)
		if got := c.entries("main.rare"); got < 100_000+min(inAdvance, 1) || got > 100_000+inAdvance {
			t.Errorf("with %s processors, rare was entered %d times", processors, got)
		}
		c.wantTargets("main.work", map[string]float64{"main.common": 300_000, "main.rare": 100_000})
	}
}
