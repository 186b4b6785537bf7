package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/temper-opt/temper/internal/object/origin"
)

func TestGoRuntimeSeesInlinedFrames(t *testing.T) {
	t.Parallel()
	for _, b := range []goBuild{
		{program: "inlined"},
		{program: "inlined", options: "pie"},
		{program: "inlined", release: oldestGoRelease},
		{program: "inlined", release: "1.24"},
		{program: "inlined", release: newestGoRelease, options: "pie"},
	} {
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			p, m := b.build(t), mode{kind: fromProfile}
			dir := p.rewrite(t, m)
			path := filepath.Join(dir, executableName)
			checkRuns(t, p, m, dir)
			checkMarksAreInlined(t, p, path)
			checkUnderCollectorStress(t, p, path)
			checkSampledStacks(t, path)
		})
	}
}

func checkMarksAreInlined(t *testing.T, p *program, path string) {
	t.Helper()
	stored, err := openImage(t, path).Section(origin.Section).Data()
	must(t, err)
	origins, err := origin.Decode(stored)
	must(t, err)
	marks := observe(t, nil, path).marks
	if len(marks) == 0 {
		t.Fatal("the program reports no pc")
	}
	for i, addr := range p.callSites(t, marks) {
		if span, _ := origins.Lookup(addr); span.Context == origin.NoContext {
			t.Errorf("%s ran at %#x, which is not inlined code", marks[i].site, addr)
		}
	}
}

// checkSampledStacks wants every sample in the loop to have a stack that the source allows, wherever it falls.
func checkSampledStacks(t *testing.T, path string) {
	t.Helper()
	const deepest = " shift spinLeaf spinMiddle throughSpinMiddle spin profile main"
	file := tempFile(t, "cpu.pprof")
	tool(t, []string{"INLINED_PROFILE=" + file}, path)
	sampled, err := profile.ParseData(readFile(t, file))
	must(t, err)
	for _, sample := range sampled.Sample {
		var names []string
		for _, location := range sample.Location {
			for _, line := range location.Line {
				if name, isOwn := strings.CutPrefix(line.Function.Name, "main."); isOwn {
					names = append(names, name)
				}
			}
		}
		stack := " " + strings.Join(names, " ")
		if slices.Contains(names, "spin") && !strings.HasSuffix(deepest, stack) {
			t.Errorf("a sample has the stack%s", stack)
		}
	}
}
