package temper

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// startUp runs shell commands in a folder with counting copies, to test the routine that opens their files.
type startUp struct {
	*testing.T
	dir string
}

// newStartUp builds "confined" from its source in testdata.
func newStartUp(t *testing.T, compiler string) startUp {
	skipIfShort(t)
	t.Parallel()
	s := startUp{t, t.TempDir()}
	// musl's compiler does not look for the kernel's headers by itself.
	headers := []string{"-idirafter", "/usr/include", "-idirafter", "/usr/include/x86_64-linux-gnu"}
	s.build(compiler, "testdata/confined.c", "confined", headers...)
	return s
}

func (s startUp) path(name string) string { return filepath.Join(s.dir, name) }

func (s startUp) build(compiler, source, name string, flags ...string) {
	testenv.Output(s, testenv.Need(s, compiler), append([]string{"-O2", source, "-o", s.path(name)}, flags...)...)
}

// program makes a counting copy of testdata/counted.c. Its function "resolver" runs before the routine, which adds
// that count atomically. So the count says exactly how many processes have used a file.
func (s startUp) program(name string, opts InstrumentOptions, flags ...string) {
	s.build("gcc", "testdata/counted.c", name+".original", append(flags, "-pthread", "-Wl,-z,now")...)
	s.instrument(name, opts)
}

// largeProgram is like program, and has several pages of counters.
func (s startUp) largeProgram(name string, opts InstrumentOptions, flags ...string) {
	var source strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&source, "f%d: .cfi_startproc; mov $%d, %%eax; ret; .cfi_endproc\n", i, i)
	}
	source.WriteString(".section .note.GNU-stack,\"\",@progbits\n")
	s.write("many.s", []byte(source.String()))
	s.program(name, opts, append(flags, s.path("many.s"))...)
}

func (s startUp) library(compiler string, opts InstrumentOptions) {
	const name = "lib.so"
	s.build(compiler, "testdata/twice.c", name+".original", "-shared", "-fPIC")
	s.instrument(name, opts)
}

func (s startUp) instrument(name string, opts InstrumentOptions) {
	opts.Output = s.path(name)
	if _, err := Instrument(s.Context(), s.path(name+".original"), opts, nil); err != nil {
		s.Fatal(err)
	}
}

// run wants a script to succeed, and to print just that.
func (s startUp) run(script, want string) {
	s.Helper()
	if got := s.output("sh", "-ec", script); got != want {
		s.Errorf("%s\nprinted %q\nwant    %q", script, got, want)
	}
}

// runWithMounts is run in a namespace of its own.
func (s startUp) runWithMounts(script, want string) {
	s.Helper()
	if exec.Command(testenv.Need(s, "unshare"), "-rm", "true").Run() != nil {
		testenv.Missing(s, "a kernel that allows user namespaces")
	}
	s.write("script", []byte(script))
	s.run("unshare -rm sh -e script", want)
}

func (s startUp) output(name string, args ...string) string {
	s.Helper()
	command := exec.Command(name, args...)
	command.Dir = s.dir
	out, err := command.CombinedOutput()
	if err != nil {
		s.Errorf("%v: %v\n%s", args, err, out)
	}
	return strings.ReplaceAll(string(out), s.dir+"/", "")
}

func (s startUp) read(name string) []byte {
	s.Helper()
	content, err := os.ReadFile(s.path(name))
	if err != nil {
		s.Fatal(err)
	}
	return content
}

func (s startUp) write(name string, content []byte) {
	if err := os.WriteFile(s.path(name), content, 0o644); err != nil {
		s.Fatal(err)
	}
}

func (s startUp) glob(pattern string) []string {
	paths, _ := filepath.Glob(s.path(pattern))
	return paths
}

// wantEntries checks how often the files that match a pattern say, together, that a function was entered.
func (s startUp) wantEntries(pattern, function string, want uint64) {
	s.Helper()
	got := uint64(0)
	for _, path := range s.glob(pattern) {
		got += counted{T: s.T, file: path}.entries(function)
	}
	if got != want {
		s.Errorf("by %s, %s was entered %d times, want %d", pattern, function, got, want)
	}
}

// claimOf returns what a whole file started with while it was being filled.
func claimOf(whole []byte) []byte { return (&counts.Layout{Head: whole}).Claim() }

func notCounting(fileAndCause string) string {
	return "temper: the counts file " + fileAndCause + "; running without counting\n"
}

// The routine takes other ways under a seccomp filter. This one kills for any call that glibc does not make.
var withAndWithoutFilter = []string{"./confined exec", "./confined filter exec"}

func TestFileIsMadeOrFinishedInPlace(t *testing.T) {
	s := newStartUp(t, "gcc")
	s.largeProgram("prog", InstrumentOptions{Counts: s.path("counts")})
	s.run("./prog return; mv counts whole", "")
	whole := s.read("whole")
	claim, lateClaim := claimOf(whole), claimOf(bytes.Repeat([]byte{0x55}, counts.HeaderSize))
	for _, start := range withAndWithoutFilter {
		for state, content := range map[string][]byte{
			"empty":                 {},
			"claimed":               claim,
			"partly lengthened":     slices.Concat(claim, make([]byte, 5008)),
			"all but finished":      slices.Concat(claim, whole[16:4096], make([]byte, len(whole)-4096)),
			"claimed by many later": slices.Concat(claim, bytes.Repeat(lateClaim, len(whole)/16-1)),
		} {
			s.write("counts", content)
			s.run("ln -f counts mounted; "+start+" ./prog return", "")
			if !bytes.Equal(s.read("mounted"), whole) {
				t.Errorf("%s: a file that was %s is not like a new one", start, state)
			}
		}
		s.run("rm counts; "+start+" ./prog return; "+start+" ./prog return", "")
		s.wantEntries("counts*", "odd", 50)
	}
}

func TestBuildsThatRaceForAnEmptyFileLoseNothing(t *testing.T) {
	s := newStartUp(t, "gcc")
	s.largeProgram("a", InstrumentOptions{Counts: s.path("counts")})
	s.largeProgram("b", InstrumentOptions{Counts: s.path("counts")}, "-O1")
	for _, start := range withAndWithoutFilter {
		for range 4 {
			pair := start + " ./a return & " + start + " ./b return & "
			out := s.output("sh", "-c", "rm -f counts*; touch counts; "+strings.Repeat(pair, 8)+"wait")
			const notice = "is for another build; counting in counts.build-"
			if strings.Count(out, "\n") != 8 || strings.Count(out, notice) != 8 {
				t.Errorf("the processes of one build must each name their file, but they printed\n%s", out)
			}
			s.wantEntries("counts", "resolver", 8)
			s.wantEntries("counts.build-*", "resolver", 8)
			s.wantEntries("counts*", "once", 0)
		}
	}
}

func TestTheTrueCauseIsGivenInOneLine(t *testing.T) {
	s := newStartUp(t, "gcc")
	s.program("prog", InstrumentOptions{Counts: s.path("counts")})
	s.run("./prog return; head -c 4096 counts >cut; head -c 100 /dev/zero >zeros", "")
	s.run("mkfifo pipe; ln -s loop loop; touch empty", "")
	for _, start := range withAndWithoutFilter {
		for path, cause := range map[string]string{
			"missing/counts":         " cannot be opened or created: its folder does not exist",
			"zeros/counts":           " cannot be opened or created: a part of its path is not a folder",
			"loop":                   " cannot be opened or created: it is a symbolic link that cannot be followed",
			strings.Repeat("n", 300): " cannot be opened or created: its name is too long",
			"zeros":                  " is not a counts file",
			"cut":                    " is truncated",
			"pipe":                   " is not a regular file",
			"/dev/null":              " is not a regular file",
		} {
			s.run("TEMPER_PROFILE="+path+" "+start+" ./prog return", notCounting(path+cause))
		}
	}
	s.run("head -c 100 /dev/zero | cmp - zeros", "")

	const tooLarge = ": it would pass the limit on file sizes"
	s.run("ulimit -f 1; TEMPER_PROFILE=new ./prog return; test ! -e new",
		notCounting("new cannot be opened or created"+tooLarge))
	s.run("ulimit -f 1; TEMPER_PROFILE=empty ./prog return", notCounting("empty cannot be filled"+tooLarge))
	s.run("ulimit -f 0; ./prog return", "")
	s.wantEntries("counts", "main", 2)
}

func TestTheMessageCannotEndTheProgram(t *testing.T) {
	s := newStartUp(t, "gcc")
	s.program("prog", InstrumentOptions{Counts: s.path("notes")})
	s.run("echo kept >notes; ./confined break-stderr exec ./prog return", "")
	s.run("ulimit -f 0; ./prog return 2>log", "")
	s.run("./prog return 2>&-; cat notes", "kept\n")
}

func TestOneDescriptorIsEnough(t *testing.T) {
	s := newStartUp(t, "gcc")
	s.program("prog", InstrumentOptions{Counts: s.path("counts")}, "-static")
	s.run("./confined no-descriptor exec ./prog return",
		notCounting("counts cannot be opened or created: the process has too many open files"))
	s.run("./confined one-descriptor exec ./prog return", "")
	s.wantEntries("counts", "main", 1)
}

func TestAFullOrReadOnlyDiskIsSurvived(t *testing.T) {
	s := newStartUp(t, "gcc")
	s.largeProgram("prog", InstrumentOptions{Counts: s.path("counts")})
	s.run("./prog return; mkdir disk", "")
	const full = ": its disk has no space left"
	for _, start := range withAndWithoutFilter {
		s.runWithMounts(`mount -t tmpfs -o size=512k none disk
			count() { TEMPER_PROFILE=disk/$1 `+start+` ./prog return; }
			cp --sparse=never counts disk/whole; cp --sparse=always counts disk/sparse; head -c 4096 counts >disk/page
			cat /dev/zero >disk/filler 2>/dev/null || true
			count whole; count sparse; count new
			rm disk/page; count new
			rm disk/filler; count sparse; count new; cp disk/* .
			mount -o remount,ro,bind disk; count whole`,
			notCounting("disk/sparse cannot be mapped"+full+", or failed")+
				notCounting("disk/new cannot be filled"+full)+
				notCounting("disk/new cannot be filled"+full)+
				notCounting("disk/whole cannot be opened or created: its file system is read-only"))
		s.wantEntries("whole", "main", 2)
		s.wantEntries("sparse", "main", 2)
		s.wantEntries("new", "main", 1)
	}
}

func TestALateLibraryHonoursTheVariable(t *testing.T) {
	s := newStartUp(t, "gcc")
	s.library("gcc", InstrumentOptions{Counts: s.path("built-in")})
	const long = "LONG=$(printf %040000d 0)" // more than the routine reads at once
	for i, steps := range []string{"load", "lock load", "cramp load", "title load", "clear load", "title filter load"} {
		s.run("env "+long+" TEMPER_PROFILE=named ./confined "+steps+" $PWD/lib.so", "")
		s.wantEntries("named", "twice", uint64(i+1))
	}
	s.run("env "+long+" TEMPER_PROFILE=stale ./confined load-stale ./lib.so", "")
	s.wantEntries("stale", "twice", 1)
	s.run("./confined title load ./lib.so", "")
	s.wantEntries("built-in", "twice", 1)
	s.runWithMounts("mount -t tmpfs none /proc; TEMPER_PROFILE=without-proc ./confined title load ./lib.so", "")
	s.wantEntries("without-proc", "twice", 1)
}

// musl passes no environment to a library.
func TestALibraryThatCannotSeeTheVariableSaysSo(t *testing.T) {
	s := newStartUp(t, "musl-gcc")
	s.library("musl-gcc", InstrumentOptions{Counts: s.path("built-in")})
	const message = "temper: the counts file built-in is used, " +
		"since the environment is overwritten or /proc cannot be read; ignoring any TEMPER_PROFILE\n"
	s.run("TEMPER_PROFILE=named ./confined load ./lib.so", "")
	s.wantEntries("named", "twice", 1)
	s.run("TEMPER_PROFILE=named ./confined title load ./lib.so", message)
	s.runWithMounts("mount -t tmpfs none /proc; TEMPER_PROFILE=named ./confined load ./lib.so", message)
	s.wantEntries("built-in", "twice", 2)
}

func TestModulesShareBOLTsPath(t *testing.T) {
	s := newStartUp(t, "gcc")
	opts := InstrumentOptions{Counts: "prof.fdata", RelativeCounts: true, DisplaceOtherBuild: true}
	s.program("prog", opts)
	s.library("gcc", opts)
	s.run("./confined load ./lib.so; ./prog return; ./prog return", "")
	s.wantEntries("prof.fdata", "main", 2)

	side := filepath.Base(strings.Join(s.glob("prof.fdata.build-*.fdata"), " "))
	s.run("./confined load ./lib.so",
		"temper: the counts file prof.fdata is for another build; counting in "+side+" instead\n")
	s.wantEntries(side, "twice", 2)

	const bolts = "1 main 0 1 work 0 0 5\n"
	s.write("prof.fdata", []byte(bolts))
	s.run("./confined load ./lib.so; cat prof.fdata",
		"temper: the counts file prof.fdata is not a counts file; counting in "+side+" instead\n"+bolts)
	s.wantEntries(side, "twice", 3)
}

func TestModulesShareTheNamesOfProcesses(t *testing.T) {
	s := newStartUp(t, "gcc")
	opts := InstrumentOptions{Counts: s.path("p"), RelativeCounts: true, DisplaceOtherBuild: true, PerProcess: true}
	s.program("prog", opts)
	s.library("gcc", opts)
	const both = "LD_PRELOAD=./lib.so ./prog return"
	s.run(both+" & wait; mv p.$!.fdata library; mv p.$!.build-*.fdata program", "")
	s.wantEntries("program", "main", 1)

	s.run(`sh -c 'echo kept >p.$$.fdata; exec ./prog return' & wait; cat p.$!.fdata; rm p.$!.fdata`, "kept\n")
	s.wantEntries("p.*.fdata", "main", 1)

	// Each module has its own limit of 1,024 files. The program is one short of it.
	side := strings.SplitN(filepath.Base(s.glob("p.*")[0]), ".", 3)[2]
	library, program := s.read("library"), s.read("program")
	for i := range 1024 {
		s.write(fmt.Sprint("p.", 9000000+i, ".fdata"), library)
		if i >= 2 {
			s.write(fmt.Sprint("p.", 9000000+i, ".", side), program)
		}
	}
	// A process makes that last file only if its id selects one of the library's, as about half of all ids do.
	const processes = 40
	s.run(strings.Repeat(both+";", processes), "")
	if n := len(s.glob("p.*")); n != 2048 {
		t.Errorf("there are %d files", n)
	}
	s.wantEntries("p.*.fdata", "main", 1023+processes)
}
