package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"temper": main})
}

// Each script starts with prog, built from testdata/prog.c.
func TestScripts(t *testing.T) {
	prog := filepath.Join(t.TempDir(), "prog")
	testenv.Output(t, testenv.Need(t, "gcc"), "-O2", "testdata/prog.c", "-o", prog)
	scripts, err := filepath.Glob("testdata/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	if testing.Short() {
		scripts = []string{"testdata/usage.txtar", "testdata/optimize.txtar"}
	}
	testscript.Run(t, testscript.Params{
		Files:               scripts,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("CONTROLS", "\x7f\u009b")
			// Scripts run in parallel, and their children would inherit a file that this process had open.
			return exec.Command("cp", prog, env.WorkDir).Run()
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

func TestEmulator(t *testing.T) {
	testenv.SkipIfShort(t)
	native, cross := testenv.X86.Tool(t, "gcc"), testenv.AArch64.Tool(t, "gcc")
	emulator := strings.Join(testenv.AArch64.Launcher(t), " ")
	source, err := filepath.Abs("testdata/prog.c")
	if err != nil {
		t.Fatal(err)
	}
	crossCompile := func(ts *testscript.TestScript, _ bool, args []string) { ts.Check(ts.Exec(cross, args...)) }
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/emulator",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EMULATOR", emulator)
			env.Setenv("SOURCE", source)
			return exec.Command(native, "-O2", source, "-o", filepath.Join(env.WorkDir, "prog")).Run()
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "cross-compile": crossCompile},
	})
}

// exits runs temper, and wants the given status, one line on standard error, and no result.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("temper", args[1:]...)
	if err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("temper ended with %v, want status %s", err, args[0])
	}
	if strings.Count(ts.ReadFile("stderr"), "\n") != 1 || ts.ReadFile("stdout") != "" {
		ts.Fatalf("want one line on standard error and nothing else")
	}
}
