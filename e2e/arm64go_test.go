package e2e

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func goForAArch64(program, release, options string) goBuild {
	return goBuild{program: program, release: release, options: aarch64Word + " " + options}
}

func forEachGoRewrite(
	t *testing.T, builds []goBuild, modes []mode, check func(t *testing.T, b goBuild, p *program, path string),
) {
	t.Helper()
	for _, b := range builds {
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			p := b.build(t)
			for _, m := range modes {
				t.Run(m.String(), func(t *testing.T) {
					t.Parallel()
					dir := p.rewrite(t, m)
					checkRuns(t, p, m, dir)
					check(t, b, p, filepath.Join(dir, executableName))
				})
			}
		})
	}
}

// checkPreemptedAnywhere runs the loops that only a signal can stop. The emulator delivers signals only between the
// stretches that it translates, so it is told to make each instruction one. Its versions name that setting differently.
func checkPreemptedAnywhere(t *testing.T, _ goBuild, p *program, path string) {
	t.Helper()
	env := []string{"QEMU_SINGLESTEP=1", "QEMU_ONE_INSN_PER_TB=1"}
	want := observe(t, nil, p.executable(), unseenArgument, "preemption")
	checkSameBehaviour(t, "preempted anywhere", observe(t, env, path, unseenArgument, "preemption"), want)
}

// inlineOwnCalls rewrites only the main package. The runtime's calls would use up what the code may grow by.
func inlineOwnCalls(t *testing.T, p *program) (path string) {
	t.Helper()
	var flags []string
	for _, s := range openImage(t, p.executable()).symbols {
		if strings.HasPrefix(s.Name, "main.") && elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			flags = append(flags, "--only", s.Name)
		}
	}
	m := mode{kind: fromProfile}
	dir := p.rewrite(t, m, flags...)
	path = filepath.Join(dir, executableName)
	checkRuns(t, p, m, dir)
	checkMarksAreInlined(t, p, path)
	return path
}

// Each release compiles the standard library anew, so the other builds are among the slow tests.
func TestAArch64GoProgram(t *testing.T) {
	t.Parallel()
	forEachGoRewrite(t, []goBuild{goForAArch64("stress", "", "")}, everyMode(), checkPreemptedAnywhere)
}

func TestAArch64GoRuntimeSeesInlinedFrames(t *testing.T) {
	t.Parallel()
	inlineOwnCalls(t, goForAArch64("inlined", "", "").build(t))
}

func TestSlowAArch64GoPrograms(t *testing.T) {
	t.Parallel()
	skipUnlessSlow(t)
	builds := []goBuild{
		goForAArch64("stress", oldestGoRelease, "pie"),
		goForAArch64("stress", oldestGoRelease, "trampolines"),
		goForAArch64("stress", "", "trampolines"),
		goForAArch64("stress", "", "pie strip"),
	}
	for _, release := range []string{"1.21", "1.22", "1.23", "1.24", "1.25", "1.26", "1.27"} {
		builds = append(builds, goForAArch64("stress", release, ""))
	}
	forEachGoRewrite(t, builds, everyMode(), func(t *testing.T, b goBuild, p *program, path string) {
		checkPreemptedAnywhere(t, b, p, path)
		checkUnderCollectorStress(t, p, path)
		if b.release != "" {
			checkFIPSMode(t, b, p, path)
		}
	})
}

// In this release, many functions have a pool of constants, or call Duff's device.
func TestSlowAArch64GoFunctionsAreEligible(t *testing.T) {
	t.Parallel()
	skipUnlessSlow(t)
	p := goForAArch64("stress", oldestGoRelease, "").compile(t)
	got := temper(t, nil, p.rewriteArguments(mode{kind: counting}, p.modules[0], t.TempDir())...)
	for _, reason := range []lift.Reason{lift.DataInCode, lift.Undecodable, lift.LookedUpByPC} {
		if strings.Contains(got.stdout+got.stderr, string(reason)) {
			t.Errorf("some functions are skipped for %s:\n%s%s", reason, got.stdout, got.stderr)
		}
	}
}

func TestSlowAArch64GoRuntimeSeesInlinedFrames(t *testing.T) {
	t.Parallel()
	skipUnlessSlow(t)
	builds := []goBuild{
		goForAArch64("inlined", oldestGoRelease, ""),
		goForAArch64("inlined", "1.24", ""),
		goForAArch64("inlined", "", "pie"),
		goForAArch64("inlined", newestGoRelease, ""),
	}
	for _, b := range builds {
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			p := b.build(t)
			path := inlineOwnCalls(t, p)
			checkUnderCollectorStress(t, p, path)
			checkSampledStacks(t, path)
		})
	}
}

func TestSlowAArch64Cgo(t *testing.T) {
	t.Parallel()
	skipUnlessSlow(t)
	var builds []goBuild
	for _, options := range []string{"", "pie", "internal", "static"} {
		builds = append(builds, goForAArch64("cgo", "", options))
	}
	forEachGoRewrite(t, builds, everyMode(), func(t *testing.T, b goBuild, p *program, path string) {
		checkUnderCollectorStress(t, p, path)
		checkCMarks(t, p, path, !b.has("internal"))
	})
}

func TestSlowAArch64GoLibraries(t *testing.T) {
	t.Parallel()
	skipUnlessSlow(t)
	library := goForAArch64("plugin", "", "")
	checkRefusedFor(t, library.compile(t, "-buildmode=c-shared"), "c-shared")
	plugin := library.compile(t, "-buildmode=plugin")
	checkRefusedFor(t, plugin, "plugin")
	p := goForAArch64("host", "", "").build(t, "-ldflags=-X 'main.pluginPath="+plugin.executable()+"'")
	for _, m := range everyMode() {
		t.Run(m.String(), func(t *testing.T) { checkRuns(t, p, m, p.rewrite(t, m)) })
	}
}

// The runtime lies at the start of the text, so it is the first to be out of the copies' reach.
func TestSlowAArch64GoProgramAtTheEndOfItsReach(t *testing.T) {
	t.Parallel()
	skipUnlessSlow(t)
	const source = `package main
		import ("go/importer"; "os"; "runtime")
		var large [%d]byte
		//go:noinline
		func leaf(i int) byte { if i > 1 { return large[i&7] }; return 1 }
		func main() {
			if len(os.Args) > 9 { importer.Default().Import("") } // makes the text longer than the margin
			pc, _, line, _ := runtime.Caller(0)
			println(runtime.FuncForPC(pc).Name(), line, leaf(len(os.Args)))
		}`
	build := func(size uint64) string {
		path := tempFile(t, executableName)
		must(t, os.WriteFile(path+".go", fmt.Appendf(nil, source, size), 0o644))
		buildForAArch64(t, path, path+".go")
		return path
	}
	const reach, margin, small = 128 << 20, 1200 << 10, 8
	near := build(small)
	img, err := elfimage.Parse(readFile(t, near))
	must(t, err)
	leaf, _ := openImage(t, near).definition("main.leaf")
	original := build(leaf.Value + reach - img.End() - margin)
	output := filepath.Join(programAt(original).rewrite(t, mode{kind: shuffled}, "--only", "main.leaf"), executableName)
	if openImage(t, output).Section(gotables.AdapterSection) != nil {
		t.Error("the output has adapters")
	}
	checkSameBehaviour(t, "without adapters", observe(t, nil, output), observe(t, nil, original))

	got := tryTemper(t, nil, mode{kind: shuffled}.arguments(build(2*reach), tempFile(t, "output"), "")...)
	if got.status == 0 || !strings.Contains(got.stderr, "reach") {
		t.Errorf("a program that is all out of reach gives status %d\n%s", got.status, got.stderr)
	}
}

func buildForAArch64(t *testing.T, output, source string) {
	t.Helper()
	build := goCommand(t, "", "build", "-o", output, "-ldflags=-w", source)
	build.Env = append(build.Env, "GOARCH=arm64", "CGO_ENABLED=0")
	testenv.OutputOf(t, build)
}

func TestSlowAArch64GoCompilerWritesTheSameObjects(t *testing.T) {
	t.Parallel()
	skipUnlessSlow(t)
	original := tempFile(t, executableName)
	buildForAArch64(t, original, "cmd/compile")

	// The packages that it imports are those of this machine.
	env := []string{"GOARCH=" + strings.TrimSpace(goOutput(t, "env", "GOARCH"))}
	object := func(t *testing.T, compiler, name string) []byte {
		path := tempFile(t, "object.a")
		tool(t, env, compiler, slices.Concat([]string{"-o", path}, compilerArguments(t, name))...)
		return readFile(t, path)
	}
	const trained, unseen = "regexp/syntax", "text/template/parse"
	p := programAt(original)
	counting := filepath.Join(p.rewrite(t, mode{kind: counting}), executableName)
	if !bytes.Equal(object(t, counting, trained), object(t, original, trained)) {
		t.Error("the counting copy writes another object")
	}
	optimized := tempFile(t, executableName)
	temper(t, nil, "optimize", original, "-o", optimized, "--profile", counting+".counts")
	want := object(t, original, unseen)
	for name, path := range map[string]string{"optimized": optimized, "shuffled": shuffleGoProgram(t, original)} {
		if !bytes.Equal(object(t, path, unseen), want) {
			t.Errorf("the %s compiler writes another object", name)
		}
	}
}
