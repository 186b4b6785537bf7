package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testenv"
)

// Conda, Nix and Python's wheels ship programs whose tables patchelf has moved. A table of a fixed-address
// program may then lie in two segments.
func TestProgramsEditedByPatchelf(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"-pie", "-no-pie"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			program := filepath.Join(t.TempDir(), "program")
			testenv.Output(t, testenv.Need(t, "g++"), "-O2", mode, "../internal/verify/testdata/sample.cc", "-o", program)
			testenv.Output(t, testenv.Need(t, "patchelf"), "--set-rpath", strings.Repeat("/folder", 700), program)
			temper(t, nil, "optimize", program, "-o", program+".out", "--train", "{}")
			if got, want := testenv.Output(t, program+".out"), testenv.Output(t, program); got != want {
				t.Errorf("the rewrite prints %q, want %q", got, want)
			}
		})
	}
}
