package oldcode

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/rewrite"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/link"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// countingCopy returns a small program, and a file that counts its eligible functions.
func countingCopy(t *testing.T) (*elfimage.Image, []byte) {
	path := filepath.Join(t.TempDir(), "program")
	testenv.WriteProgram(t, path+".c", []byte("int main(int n) { return n > 1 ? 3 * n : 0; }"))
	testenv.Output(t, testenv.Need(t, "gcc"), "-w", path+".c", "-o", path)
	img, err := elfimage.Open(path)
	must(t, err)
	t.Cleanup(img.Close)
	program, err := lift.Survey(t.Context(), parallel.NewBudget(1), img)
	must(t, err)
	var eligible []*lift.Function
	for i := range program.Functions {
		if f := &program.Functions[i]; f.Skip == lift.Eligible {
			eligible = append(eligible, f)
		}
	}
	to := hook.Destination{Path: "counts"}
	out, err := rewrite.Counting(t.Context(), program, eligible, "program", to, link.Debug{})
	must(t, err)
	return img, out.File
}

func TestTrainingSamplesAreDividedBySide(t *testing.T) {
	original, file := countingCopy(t)
	counting, err := elfimage.Parse(file)
	must(t, err)
	origins, err := origin.Decode(counting.Content(counting.Section(origin.Section)))
	must(t, err)
	place := func(addr uint64) profile.Place {
		offset, _ := counting.Offset(addr, 1)
		return profile.Place(offset)
	}
	first := func(kind origin.Kind) profile.Place {
		i := slices.IndexFunc(origins.Spans, func(s origin.Span) bool { return s.Kind == kind })
		return place(uint64(origins.Spans[i].New))
	}
	old := original.Section(".text").Addr
	samples := map[profile.Place]uint64{place(old): 1, first(origin.Copied): 20, first(origin.Inserted): 300}
	got, err := DivideTraining(original, file, samples)
	must(t, err)
	if len(got.Old) != 1 || got.Old[old] != 1 || got.InCopies != 20 {
		t.Errorf("got %+v", got)
	}
}
