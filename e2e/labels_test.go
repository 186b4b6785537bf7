package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func exporterConfig(build string) config {
	c := newConfig("fixtures/exported_names.c", build+" -rdynamic -fno-omit-frame-pointer")
	c.library = c.source
	return c
}

func buildExporter(t *testing.T, build string) *program {
	t.Helper()
	p := buildProgram(t, exporterConfig(build))
	if want := " library_leaf ? library_outer inner middle outer main\n"; !strings.Contains(p.trained.stdout, want) {
		t.Fatalf("the original prints\n%s", p.trained.stdout)
	}
	return p
}

func checkSameLabels(t *testing.T, p *program, dir string) {
	t.Helper()
	if got := testenv.Output(t, filepath.Join(dir, executableName), unseenArgument); got != p.unseen.stdout {
		t.Errorf("the frames are\n%s\nwant\n%s", got, p.unseen.stdout)
	}
}

// exportsOf returns what the tools that go by sections say of a file's dynamic symbols.
func exportsOf(t *testing.T, path string) string {
	t.Helper()
	return tool(t, nil, "nm", "-D", "-j", path) + tool(t, nil, "llvm-nm-22", "-D", "-j", path)
}

func TestDladdrNamesTheCopies(t *testing.T) {
	t.Parallel()
	for build, m := range map[string]mode{
		"gcc -O2 pie bfd strip":                     {kind: fromProfile},
		"gcc -O2 nopie gold -Wl,--hash-style=sysv":  {kind: shuffled, seed: 1},
		"gcc -O2 pie lld -Wl,--hash-style=both":     {kind: counting},
		"gcc -O2 pie mold":                          {kind: shuffled, seed: 2},
		"musl-gcc -O2 pie -Wl,--hash-style=both":    {kind: shuffled, seed: 1},
		"musl-gcc -O2 pie -Wl,--hash-style=gnu bfd": {kind: shuffled, seed: 1},
	} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			p := buildExporter(t, build)
			dir := p.rewrite(t, m)
			checkSameLabels(t, p, dir)
			library := filepath.Join(dir, libraryName)
			if got, want := exportsOf(t, library), exportsOf(t, p.modules[1].path); got != want {
				t.Errorf("nm lists\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestLabelsPassThroughOtherTools(t *testing.T) {
	t.Parallel()
	p := buildExporter(t, "gcc -O2 pie bfd")
	dir := p.rewrite(t, mode{kind: shuffled, seed: 1})
	checkSurvives(t, p, dir, append(strippers(), "old:strip"))
	tool(t, nil, "eu-elflint", "--gnu-ld", "--quiet", filepath.Join(dir, libraryName))

	for _, linker := range []string{"bfd", "gold", "lld", "mold"} {
		t.Run(linker, func(t *testing.T) {
			user := &program{config: exporterConfig("gcc -O2 pie " + linker), dir: t.TempDir()}
			user.link(t, executableName, []string{user.source, filepath.Join(dir, libraryName), "-Wl,-rpath," + dir})
			checkSameLabels(t, p, user.dir)
		})
	}

	// patchelf returns to the old hash table. The copies lose their names, and the program must run on.
	for _, patchelf := range []string{"old:patchelf", "patchelf", "new:patchelf"} {
		t.Run(patchelf, func(t *testing.T) {
			results, _ := edit(t, patchelf+" --add-needed libm.so.6", p, dir)
			_, lookups, _ := strings.Cut(p.unseen.stdout, "got ==")
			if got := testenv.Output(t, filepath.Join(results, executableName)); !strings.HasSuffix(got, lookups) {
				t.Errorf("it prints\n%s", got)
			}
		})
	}
}
