package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// patched returns a copy of p that patchelf has edited, with one run for each of the edits.
func patched(t *testing.T, p *program, patchelf string, edits ...string) *program {
	t.Helper()
	result := programAt(tempFile(t, executableName))
	testenv.WriteProgram(t, result.executable(), readFile(t, p.executable()))
	for _, edit := range edits {
		testenv.Output(t, findTool(t, patchelf), append(strings.Fields(edit), result.executable())...)
	}
	return result.observeOriginal(t)
}

// Conda, Nix and Python's wheels ship programs whose tables patchelf has moved. A table may then lie in two segments,
// a segment may hold no section, and a note's segment may lead nowhere.
func TestProgramsEditedByPatchelf(t *testing.T) {
	t.Parallel()
	runPath := "--set-rpath " + strings.Repeat("/folder", 700)
	for _, kind := range []string{"pie", "nopie"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			linked := compile(t, newConfig("programs/exceptions.cc", "g++ -O2 "+kind))
			for _, patchelf := range []string{"old:patchelf", "patchelf", "new:patchelf"} {
				t.Run(patchelf, func(t *testing.T) {
					p := patched(t, linked, patchelf,
						runPath, "--set-interpreter /lib64/../lib64/ld-linux-x86-64.so.2", "--add-needed libm.so.6")
					checkShapeLasts(t, p, filepath.Join(p.rewrite(t, mode{kind: fromProfile}), executableName))
				})
			}
		})
	}
}

func TestLibraryRenamedByPatchelf(t *testing.T) {
	t.Parallel()
	c := newConfig("programs/library_exceptions.cc", "g++ -O2 pie")
	c.library = partPath("library_exceptions.cc")
	for _, patchelf := range []string{"old:patchelf", "patchelf", "new:patchelf"} {
		t.Run(patchelf, func(t *testing.T) {
			t.Parallel()
			p := compile(t, c)
			const longerName = "libpart-under-a-longer-name.so"
			testenv.Output(t, findTool(t, patchelf), "--set-soname", longerName, p.modules[1].path)
			m := mode{kind: shuffled, seed: 1}
			dir := p.observeOriginal(t).rewrite(t, m)
			checkRuns(t, p, m, dir)
			checkSurvives(t, p, dir, []string{"strip", "eu-strip"})
		})
	}
}

// Go's linker puts the section headers right after the program headers, and patchelf writes its new one over them.
func TestGoProgramEditedByPatchelf(t *testing.T) {
	t.Parallel()
	linked := goBuild{program: "stress", options: "pie strip"}.compile(t)
	for _, patchelf := range []string{"patchelf", "new:patchelf"} {
		t.Run(patchelf, func(t *testing.T) {
			t.Parallel()
			p := patched(t, linked, patchelf, "--force-rpath --set-rpath $ORIGIN/../lib")
			dir := p.rewrite(t, mode{kind: shuffled, seed: 1}, "--only", "main.main")
			checkSurvives(t, p, dir, []string{"strip"})
			checkShape(t, openImage(t, linked.executable()), openImage(t, filepath.Join(dir, executableName)))
		})
	}
}
