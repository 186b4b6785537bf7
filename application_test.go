package temper_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestTheAPITakesAFolder(t *testing.T) {
	testenv.SkipIfShort(t)
	dir, out := t.TempDir(), filepath.Join(t.TempDir(), "out")
	testenv.Output(t, testenv.Need(t, "gcc"), "-O2", "cmd/temper/testdata/prog.c", "-o", dir+"/prog")
	var stages []string
	progress := func(stage string, _, _ int) { stages = append(stages, stage) }

	opts := temper.Options{Output: out, Train: []string{"{}/prog 27"}}
	summary, err := temper.Optimize(t.Context(), dir, opts, progress)
	if err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(summary.Modules, func(m temper.Module) bool { return m.Path == "prog" })
	if i < 0 || summary.Modules[i].Output != out+"/prog" || summary.Copied != summary.Modules[i].Copied {
		t.Errorf("the summary is %+v", summary)
	}
	if !slices.Contains(stages, "prog: laying out") {
		t.Errorf("the stages are %q", stages)
	}
	if testenv.Output(t, out+"/prog", "871") != testenv.Output(t, dir+"/prog", "871") {
		t.Error("the output prints something else")
	}
	if checked, err := temper.Verify(t.Context(), dir, out); err != nil || len(checked.Modules) != 1 {
		t.Errorf("got %+v, %v", checked, err)
	}

	if err := os.WriteFile(out+"/extra", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = temper.Verify(t.Context(), dir, out)
	if _, ok := errors.AsType[*temper.VerificationError](err); !ok {
		t.Errorf("with a file too many, got %v", err)
	}
	_, err = temper.Optimize(t.Context(), t.TempDir(), temper.Options{Output: out + "2", All: true}, nil)
	if !errors.Is(err, temper.ErrNothingToCopy) {
		t.Errorf("of an empty folder, got %v", err)
	}
}
