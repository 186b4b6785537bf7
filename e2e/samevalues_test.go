package e2e

import (
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/debuggers"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func compareUnder(t *testing.T, debugger debuggers.Debugger, original, output string) *debuggers.Report {
	t.Helper()
	path := tempFile(t, executableName)
	report, err := debuggers.Compare(t.Context(), debuggers.Trial{
		Debugger: debugger, Original: original, Output: output, Places: 40, Runs: 1, Seed: 1,
		Stage: func(program string) (debuggers.Launch, error) {
			testenv.WriteProgram(t, path, readFile(t, program))
			return debuggers.Launch{Path: path, Dir: filepath.Dir(path)}, nil
		},
	})
	must(t, err)
	return report
}

func checkSameValues(t *testing.T, debugger debuggers.Debugger, p *program, flags ...string) {
	t.Helper()
	output := filepath.Join(p.rewrite(t, mode{kind: fromProfile}, flags...), executableName)
	r := compareUnder(t, debugger, p.executable(), output)
	// Every frame has a pc.
	if r.Agreeing != r.Places || r.Places < 10 || r.KnownValues-r.Frames < r.Places {
		t.Error(r)
	}
}

func TestDebuggersShowTheOriginalsValues(t *testing.T) {
	t.Parallel()
	for _, build := range []string{"gcc -O2 -g pie", "clang-22 -O2 -g nopie"} {
		t.Run("gdb "+build, func(t *testing.T) {
			t.Parallel()
			checkSameValues(t, debuggers.GDB(testenv.Need(t, "gdb")), compile(t, newConfig("fixtures/scopes.c", build)))
		})
	}
	t.Run("gdb aarch64", func(t *testing.T) {
		t.Parallel()
		// The emulator maps the libraries right after a position-independent program, so their addresses would differ.
		p := compile(t, newConfig("fixtures/scopes.c", "gcc aarch64 -O2 -g nopie"))
		checkSameValues(t, debuggedEmulator(t).GDB(testenv.Need(t, "gdb-multiarch")), p)
	})
	t.Run("lldb", func(t *testing.T) {
		t.Parallel()
		// lldb cannot read the lengths that GCC gives to arrays of variable length.
		p := compile(t, newConfig("fixtures/scopes.c", "clang-22 -O2 -g pie"))
		checkSameValues(t, debuggers.LLDB(testenv.Need(t, "lldb-22")), p)
	})
	t.Run("dlv", func(t *testing.T) {
		t.Parallel()
		// What the runtime does depends on timing, so it gets no copies to stop in.
		p := goBuild{program: "scopes"}.compile(t)
		checkSameValues(t, debuggers.Delve(testenv.Need(t, "dlv")), p,
			"--only=main.play", "--only=main.shapes", "--only=main.mix")
	})
}

func TestDebuggerComparisonFindsAWrongLocation(t *testing.T) {
	t.Parallel()
	p := compile(t, newConfig("fixtures/scopes.c", "gcc -O2 -gdwarf-4 nopie"))
	output := wrongRegister().of(t, filepath.Join(p.rewrite(t, mode{kind: fromProfile}), executableName))
	r := compareUnder(t, debuggers.GDB(testenv.Need(t, "gdb")), p.executable(), output)
	if r.Values == 0 || r.Agreeing == r.Places {
		t.Error(r)
	}
}
