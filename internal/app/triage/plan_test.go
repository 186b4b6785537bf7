package triage

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/app"
	"github.com/temper-opt/temper/internal/run/record"
	"github.com/temper-opt/temper/internal/run/workload"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

func installed(path string, improvable float64) Module {
	return Module{Path: path, Improvable: improvable, source: source{path, true}}
}

func TestOneFileIsAdvisedOnlyWhereItWorksAsWritten(t *testing.T) {
	dir := realTempDir(t)
	tool := filepath.Join(dir, "tool")
	write(t, tool)
	write(t, filepath.Join(dir, "other/tool"))
	if err := os.Symlink("tool", filepath.Join(dir, "alias")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Chdir(dir)
	for command, want := range map[string]string{
		"tool":                     "{}",
		"./tool -x tool.c 'a b'":   "{} -x tool.c 'a b'",
		"A=1 exec tool <in | sort": "A=1 exec {} <in | sort",
		"alias x":                  "",
		"other/tool x":             "",
		"PATH=other tool x":        "",
		"tool a && ./tool b":       "",
		"cd other && tool":         "",
		"tool -exec rm {} +":       "",
		"tool$SUFFIX":              "",
	} {
		p := plan(Options{Run: []string{command}}, &record.Census{}, []Module{installed(tool, 0.5)})
		input := tool
		if want == "" {
			input, want = app.System, command
		}
		if !slices.Equal(p.Inputs, []string{input}) || !slices.Equal(p.Train, []string{want}) {
			t.Errorf("for %q, got %+v", command, p)
		}
	}

	served := Options{Run: []string{"tool --client"}, Setup: workload.Setup{Serve: "tool --listen"}}
	p := plan(served, &record.Census{}, []Module{installed(tool, 0.5), installed("/libc", 0.01)})
	if p.Setup.Serve != "{} --listen" || p.Train[0] != "tool --client" {
		t.Errorf("for a server, got %+v", p)
	}
	p = plan(served, &record.Census{}, []Module{installed(tool, 0.5), installed("/libc", 0.2)})
	if p.Inputs[0] != app.System || p.Setup != served.Setup {
		t.Errorf("for two modules, got %+v", p)
	}
}

func TestFolderIsAdvisedIfItsProgramFindsTheLibraryThere(t *testing.T) {
	dir := realTempDir(t)
	prefix, library := filepath.Join(dir, "prefix"), filepath.Join(dir, "libhot.so")
	program := filepath.Join(prefix, "bin/tool")
	write(t, program)
	write(t, library)
	write(t, filepath.Join(prefix, "lib/unrelated"))
	check := func(when, want string, flags ...string) {
		if err := os.Rename(sample.Assemble(t, "", flags...).Path, program); err != nil {
			t.Fatal(err)
		}
		census := &record.Census{Files: []record.CensusFile{{Path: library}, {Path: program}}}
		if p := plan(Options{Run: []string{"make"}}, census, []Module{installed(library, 1)}); p.Folder != want {
			t.Errorf("%s, got the folder %q", when, p.Folder)
		}
	}
	check("with no link", "", "-Wl,-rpath,$ORIGIN/../lib")
	if err := os.Symlink(library, filepath.Join(prefix, "lib/libhot.so")); err != nil {
		t.Fatal(err)
	}
	check("with no search path", "")
	check("with both", prefix, "-Wl,-rpath,$ORIGIN/../lib")
}

func TestModulesThatAreNotInstalledAreOptimizedOneByOne(t *testing.T) {
	contained := Module{Path: "/server", Improvable: 0.4, source: source{"/proc/1/root/server", false}}
	modules := []Module{installed("/lib", 0.2), contained, installed("/cold", 0)}
	p := plan(Options{PID: os.Getpid()}, &record.Census{}, modules)
	if !slices.Equal(p.Inputs, []string{"/proc/1/root/server", "/lib"}) {
		t.Errorf("got %+v", p)
	}
}

func TestProcessThatHasEndedGetsNoPlan(t *testing.T) {
	if p := plan(Options{PID: 1 << 30}, &record.Census{}, []Module{installed("/server", 1)}); p.Inputs != nil {
		t.Errorf("got %+v", p)
	}
}
